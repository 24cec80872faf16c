dynamicChainManagers:
  cluster: {transport: kafkaTransport, managerConfig: {bootstrap.servers: "127.0.0.1:${PORT}"}}
dynamicChains:
  topics:
    - apama.eventMap
    - mapperCodec: {"*": {towardsTransport: {copyFrom: [metadata.kafka.key: payload.symbol]}}}
    - jsonCodec
    - kafkaTransport
startChains:
  screen:
    - apama.eventMap: {subscribeChannels: Averages}
    - jsonCodec
    - fileTransport: {write: "-"}
