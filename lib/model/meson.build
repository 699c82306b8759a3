jansson = dependency('jansson', version: '>=2.13', include_type: 'system')
model_lib = static_library('model',
  'duration.c', 'error.c', 'event.c', 'frame.c', 'json.c', 'slice.c', 'stall.c', 'text.c',
  include_directories: includes,
  dependencies: [glib, jansson, histogram_dep],
)
model_dep = declare_dependency(link_with: model_lib, dependencies: [glib, jansson, histogram_dep])
