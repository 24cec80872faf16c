plugins += shared_module('connectivity-message-list-codec', 'message_list_codec.cpp',
  dependencies: sdk_dep,
  kwargs: plugin_settings)
