shared_module('connectivity-message-list-codec', 'message_list_codec.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
