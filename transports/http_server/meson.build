plugins += shared_module('connectivity-http-server', 'endpoint.cpp', 'http_server.cpp',
  dependencies: http_dep,
  kwargs: plugin_settings)
