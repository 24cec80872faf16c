dynamicChainManagers:
  broker: {transport: mqttTransport, managerConfig: {brokerURL: "tcp://127.0.0.1:${PORT}"}}
dynamicChains:
  topics:
    - apama.eventMap
    - mapperCodec: {"*": {towardsHost: {copyFrom: [payload.room: metadata.mqtt.levels.1]}}}
    - jsonCodec
    - mqttTransport
startChains:
  screen:
    - apama.eventMap: {subscribeChannels: Highs}
    - jsonCodec
    - fileTransport: {write: "-"}
