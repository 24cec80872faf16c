state_lib = static_library('catena-state',
  'checkpoint.cpp', 'folder.cpp', 'journal.cpp', 'log.cpp', 'migration.cpp', 'outbox.cpp', 'spool.cpp',
  dependencies: [support_dep, xxhash_dep])
