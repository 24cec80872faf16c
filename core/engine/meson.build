subdir('functions')
subdir('windows')

engine_lib = static_library('catena-engine',
  'aggregator.cpp', 'app.cpp', 'batch.cpp', 'builtins.cpp', 'evaluate.cpp', 'event_buffer.cpp', 'junction.cpp',
  'kernels.cpp', 'key_table.cpp', 'keyspace.cpp', 'partition.cpp', 'projector.cpp', 'rate_limiter.cpp', 'row_store.cpp', 'steps.cpp',
  'timers.cpp',
  'patterns/absence.cpp', 'patterns/automaton.cpp', 'patterns/matcher.cpp', 'patterns/matches.cpp',
  'remote/fetcher.cpp', 'remote/readers.cpp',
  'stores/finder.cpp', 'stores/join.cpp', 'stores/periods.cpp', 'stores/relation.cpp', 'stores/rollup.cpp',
  'stores/table.cpp',
  'aggregates/collectors.cpp', 'aggregates/distinct.cpp', 'aggregates/extremes.cpp', 'aggregates/percentile.cpp',
  'aggregates/totals.cpp',
  function_sources, window_sources,
  dependencies: [support_dep, xxhash_dep, dependency('absl_btree'), dependency('re2'), function_deps, window_deps])

# Runs once for each app, or waits for a database, so it is built for a short build.
assembly_lib = static_library('catena-assembly',
  'graph.cpp', 'identity.cpp', 'persistence.cpp', 'pipeline.cpp', 'schedule.cpp', 'stores/stores.cpp',
  'remote/backlog.cpp', 'remote/database.cpp', 'remote/databases.cpp', 'remote/look_up.cpp', 'remote/translator.cpp',
  'remote/fetching_writer.cpp', 'remote/writers.cpp',
  dependencies: [support_dep, xxhash_dep],
  override_options: ['optimization=1'])

engine_dep = declare_dependency(link_with: [engine_lib, assembly_lib, query_lib, state_lib], dependencies: [support_dep, log_dep])
