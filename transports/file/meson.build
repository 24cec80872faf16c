shared_module('connectivity-file', 'file_transport.cpp', 'line_reader.cpp', 'line_writer.cpp', 'position.cpp',
  dependencies: [support_dep, xxhash_dep],
  kwargs: plugin_settings)
