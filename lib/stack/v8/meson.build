v8_lib = static_library('v8',
  'activity.c', 'calls.c', 'code.c', 'deopt.c', 'frames.c', 'functions.c', 'heap.c', 'isolate.c', 'layout.c', 'perf_map.c',
  'positions.c', 'source.c', 'threads.c', 'v8.c',
  include_directories: includes,
  dependencies: [script_dep, sourcemap_dep],
)
v8_dep = declare_dependency(link_with: v8_lib, dependencies: [script_dep, sourcemap_dep])
