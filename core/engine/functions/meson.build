function_sources = files(
  'adapter.cpp', 'all.cpp', 'calendar.cpp', 'choices.cpp', 'collections.cpp', 'conversions.cpp',
  'date_format.cpp', 'environment.cpp', 'geometry.cpp', 'java.cpp', 'java_regex.cpp', 'json.cpp', 'json_path.cpp',
  'json_text.cpp', 'lists.cpp', 'log.cpp', 'maps.cpp', 'math.cpp', 'regex.cpp', 'sets.cpp',
  'strings.cpp', 'times.cpp')
function_deps = [dependency('icu-i18n'), dependency('icu-uc'), dependency('re2'), compiler.find_library('cctz')]
