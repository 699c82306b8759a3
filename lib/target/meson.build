libelf = dependency('libelf', include_type: 'system')
target_lib = static_library('target',
  'address_space.c', 'cgroup.c', 'descriptor.c', 'elf_file.c', 'elf_symbols.c', 'listing.c', 'memory.c', 'proc_text.c',
  'process.c', 'process_files.c',
  include_directories: includes,
  dependencies: [model_dep, libelf],
)
target_dep = declare_dependency(link_with: target_lib, dependencies: [model_dep, libelf])
