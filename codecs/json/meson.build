shared_module('connectivity-json-codec', 'json_codec.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
