shared_module('connectivity-lines-codec',
  'lines_codec.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
