shared_module('connectivity-batch-accumulator-codec', 'batch_accumulator.cpp',
  dependencies: [sdk_dep, threads_dep],
  kwargs: plugin_settings)
