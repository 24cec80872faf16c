shared_module('DiagnosticCodec',
  'diagnostic_codec.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
