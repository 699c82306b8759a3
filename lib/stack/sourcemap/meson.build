sourcemap_dependencies = [target_dep, dependency('jansson', include_type: 'system')]
sourcemap_lib = static_library('sourcemap',
  'find.c', 'fit.c', 'skim.c', 'sourcemap.c',
  include_directories: includes,
  dependencies: sourcemap_dependencies,
)
sourcemap_dep = declare_dependency(link_with: sourcemap_lib, dependencies: sourcemap_dependencies)
