project_root = include_directories('../..')
threads_dep = dependency('threads')
xxhash_dep = dependency('libxxhash', version: '>= 0.8')  # from when XXH3's results are fixed

support_lib = static_library('catena-support',
  'arena.cpp', 'binary.cpp', 'charset.cpp', 'diagnostic.cpp', 'file.cpp', 'json_reader.cpp', 'json_writer.cpp', 
  'meter.cpp', 'redaction.cpp', 'text.cpp',
  include_directories: project_root,
  dependencies: [sdk_dep, dependency('RapidJSON'), dependency('icu-uc').partial_dependency(compile_args: true)],
  gnu_symbol_visibility: 'hidden')
support_dep = declare_dependency(link_with: support_lib, include_directories: project_root,
  dependencies: [sdk_dep, threads_dep])

# Apart from the rest, because plug-ins log through the host.
log_dep = declare_dependency(
  link_with: static_library('catena-log', 'log.cpp', dependencies: [support_dep, dependency('spdlog')]))

http_dep = declare_dependency(
  link_with: static_library('catena-http', 'http/framing.cpp', 'http/listener.cpp', 'http/metadata.cpp',
    'http/protocol.cpp', 'http/server.cpp', 'http/tls.cpp',
    dependencies: [support_dep, dependency('cpp-httplib'), dependency('openssl')],
    gnu_symbol_visibility: 'hidden'),
  dependencies: support_dep)

compression_dep = declare_dependency(
  link_with: static_library('catena-compression', 'compression.cpp',
    dependencies: [support_dep, dependency('zlib'), dependency('libzstd')],
    gnu_symbol_visibility: 'hidden'),
  dependencies: support_dep)
