shared_module('connectivity-string-codec', 'string_codec.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
