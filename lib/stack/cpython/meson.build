cpython_lib = static_library('cpython',
  'builtin.c', 'code.c', 'cpython.c', 'layout.c', 'library.c', 'locations.c', 'loops.c', 'meaning.c', 'object.c',
  include_directories: includes,
  dependencies: script_dep,
)
cpython_dep = declare_dependency(link_with: cpython_lib, dependencies: script_dep)
