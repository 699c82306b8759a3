zlib = dependency('zlib', include_type: 'system')
recording_lib = static_library('recording',
  'fields.c', 'lines.c', 'parser.c', 'reader.c', 'turns.c', 'writer.c',
  include_directories: includes,
  dependencies: [model_dep, zlib],
)
recording_dep = declare_dependency(link_with: recording_lib, dependencies: [model_dep, zlib])
