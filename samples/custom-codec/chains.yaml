connectivityPlugins:
  prefix: {libraryName: prefix, class: Prefix}
startChains:
  greetings:
    - apama.eventMap: {defaultEventType: Greetings}
    - jsonCodec
    - prefix: {marker: "v1:"}
    - fileTransport: {read: "${PARENT_DIR}/greetings.txt"}
  results:
    - apama.eventMap: {subscribeChannels: Counted}
    - jsonCodec
    - prefix: {marker: "v2:"}
    - fileTransport: {write: "-"}
