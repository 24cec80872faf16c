sdk_dep = declare_dependency(include_directories: '.', dependencies: dependency('fmt'))
