shared_module('connectivity-http-server',
  'answers.cpp', 'endpoint.cpp', 'form.cpp', 'gate.cpp', 'http_server.cpp', 'request_message.cpp', 'site.cpp',
  dependencies: [http_dep, compression_dep, dependency('libcrypto'), dependency('libcrypt')],
  kwargs: plugin_settings)
