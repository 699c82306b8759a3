clang = find_program('clang')
bpftool = find_program('bpftool', '/usr/sbin/bpftool')
libbpf = dependency('libbpf', version: '>=1.1', include_type: 'system')

bpf_architectures = {'x86_64': 'x86', 'aarch64': 'arm64'}
bpf_objects = {}
foreach cpu, architecture : bpf_architectures
  bpf_objects += {cpu: custom_target(
    input: 'looplag.bpf.c',
    output: 'looplag.@0@.bpf.o'.format(architecture),
    depfile: 'looplag.@0@.bpf.d'.format(architecture),
    command: [
      clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-std=gnu11', '-D__TARGET_ARCH_' + architecture,
      '-Wall', '-Wextra', '-Wshadow', '-Wno-unused-parameter', get_option('werror') ? '-Werror' : [],
      '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'lib',
      '-idirafter', libbpf.get_variable('includedir'), '-ffile-prefix-map=' + meson.project_source_root() + '=.',
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
    # The other architecture is compiled too, so that its table cannot rot.
    build_by_default: true,
  )}
endforeach

# Linking drops the DWARF and keeps the BTF.
bpf_object = custom_target(
  input: bpf_objects[host_machine.cpu_family()],
  output: 'looplag.bpf.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)

bpf_skeleton = custom_target(
  input: bpf_object,
  output: 'skeleton.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'skeleton'],
  capture: true,
)
