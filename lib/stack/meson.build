script_lib = static_library('script', 'script.c', include_directories: includes, dependencies: target_dep)
script_dep = declare_dependency(link_with: script_lib, dependencies: target_dep)

subdir('sourcemap')

# Each runtime's folder builds on script_dep, and its dependency object is added to this list.
subdir('cpython')
subdir('v8')
runtime_deps = [cpython_dep, v8_dep]

native_deps = [dependency('libdw', include_type: 'system'), cc.find_library('iberty'), dependency('dl')]
stack_lib = static_library('stack',
  'merge.c', 'runtimes.c', 'stack_reader.c', 'walk.c',
  'native/call_site.c', 'native/cfi.c', 'native/debug_info.c', 'native/expression.c', 'native/functions.c',
  'native/kernel.c', 'native/known.c', 'native/lines.c', 'native/meaning.c', 'native/owner.c',
  'native/site.c', 'native/unwind.c',
  include_directories: includes,
  dependencies: [script_dep, runtime_deps, native_deps],
)
stack_dep = declare_dependency(link_with: stack_lib, dependencies: [script_dep, runtime_deps, native_deps])
