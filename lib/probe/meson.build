probe_lib = static_library('probe',
  'counters.c', 'probe.c', 'syscall_hook.c', 'timer.c', bpf_skeleton,
  include_directories: includes,
  dependencies: [libbpf, model_dep, target_dep],
)
probe_dep = declare_dependency(link_with: probe_lib, dependencies: [model_dep, target_dep])
