shared_module('ClassifierCodec', 'classifier_codec.cpp',
  dependencies: [support_dep, dependency('re2')],
  kwargs: plugin_settings)
