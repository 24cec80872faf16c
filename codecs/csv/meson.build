shared_module('connectivity-csv-codec',
  'cells.cpp', 'csv_codec.cpp',
  dependencies: support_dep,
  kwargs: plugin_settings)
