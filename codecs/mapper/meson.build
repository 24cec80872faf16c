shared_module('MapperCodec', 'mapper_codec.cpp', 'rules.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
