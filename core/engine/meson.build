engine_lib = static_library('catena-engine',
  'aggregator.cpp', 'app.cpp', 'batch.cpp', 'builtins.cpp', 'evaluate.cpp', 'event_buffer.cpp', 'graph.cpp',
  'junction.cpp', 'key_table.cpp', 'keyspace.cpp', 'partition.cpp', 'persistence.cpp', 'projector.cpp',
  'row_store.cpp', 'steps.cpp', 'timers.cpp',
  'aggregates/distinct.cpp', 'aggregates/extremes.cpp', 'aggregates/totals.cpp',
  'functions/choices.cpp', 'functions/conversions.cpp', 'functions/environment.cpp', 'functions/geometry.cpp',
  'functions/sets.cpp',
  'windows/length.cpp', 'windows/length_batch.cpp', 'windows/time.cpp', 'windows/time_batch.cpp', 'windows/window.cpp',
  dependencies: [support_dep, xxhash_dep])

engine_dep = declare_dependency(link_with: [engine_lib, query_lib, state_lib], dependencies: [support_dep, log_dep])
