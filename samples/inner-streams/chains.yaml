startChains:
  readings:
    - apama.eventMap: {defaultEventType: Readings}
    - jsonCodec
    - fileTransport: {read: "${PARENT_DIR}/readings.jsonl"}
  results:
    - apama.eventMap: {subscribeChannels: Peaks}
    - jsonCodec
    - fileTransport: {write: "-"}
