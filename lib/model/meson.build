model_lib = static_library('model',
  'duration.c', 'error.c', 'event.c', 'frame.c', 'stall.c', 'text.c',
  include_directories: includes,
  dependencies: [glib, histogram_dep],
)
model_dep = declare_dependency(link_with: model_lib, dependencies: [glib, histogram_dep])
