capture_lib = static_library('capture',
  'capture.c', 'cause.c', 'dispatch.c', 'finder.c', 'judge.c', 'meter.c', 'pool.c', 'registry.c', 'sampling.c',
  'stalls.c', 'tally.c', 'tally_stall.c',
  include_directories: includes,
  dependencies: [model_dep, probe_dep, stack_dep, target_dep],
)
capture_dep = declare_dependency(link_with: capture_lib, dependencies: [model_dep, probe_dep, stack_dep, target_dep])
