shared_module('connectivity-compression-codec',
  'compression_codec.cpp',
  dependencies: compression_dep,
  kwargs: plugin_settings)
