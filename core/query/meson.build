query_lib = static_library('catena-query',
  'annotations.cpp', 'bind_expression.cpp', 'bind_query.cpp', 'catalog.cpp', 'compile.cpp', 'lexer.cpp',
  'parse_app.cpp', 'parse_expression.cpp', 'parse_input.cpp', 'parse_query.cpp', 'plan.cpp',
  dependencies: support_dep,
  override_options: ['optimization=1'])
