startChains:
  in:
    - apama.eventMap: {defaultEventType: In, allowMissing: true}
    - jsonCodec
    - fileTransport: {read: in.jsonl}
  out:
    - apama.eventMap: {subscribeChannels: [Sliding, Tumbling, Running]}
    - jsonCodec
    - fileTransport: {write: out.jsonl}
