dynamicChainManagers:
  ingest: {transport: httpServer, managerConfig: {port: "${PORT}"}}
dynamicChains:
  http:
    - apama.eventMap: {defaultEventType: Trades}
    - messageListCodec: {metadataMode: first}
    - jsonCodec
    - stringCodec
    - batchAccumulatorCodec: {maxBatchSize: 500}
    - httpServer: {automaticResponses: true}
startChains:
  results:
    - apama.eventMap: {subscribeChannels: Averages}
    - jsonCodec
    - fileTransport: {write: "-"}
