shared_module('connectivity-base64-codec',
  'base64_codec.cpp',
  dependencies: [support_dep, dependency('libcrypto')],
  kwargs: plugin_settings)
