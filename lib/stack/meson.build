script_lib = static_library('script', 'script.c', include_directories: includes, dependencies: target_dep)
script_dep = declare_dependency(link_with: script_lib, dependencies: target_dep)

subdir('sourcemap')

# Each runtime's folder builds on script_dep, and its dependency object is added to this list.
subdir('cpython')
runtime_deps = [cpython_dep]

stack_lib = static_library('stack',
  'runtimes.c',
  include_directories: includes,
  dependencies: [script_dep, runtime_deps],
)
stack_dep = declare_dependency(link_with: stack_lib, dependencies: [script_dep, runtime_deps])
