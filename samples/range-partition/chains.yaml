startChains:
  orders:
    - apama.eventMap: {defaultEventType: Orders}
    - jsonCodec
    - fileTransport: {read: "${PARENT_DIR}/orders.jsonl"}
  results:
    - apama.eventMap: {subscribeChannels: Tallies}
    - jsonCodec
    - fileTransport: {write: "-"}
