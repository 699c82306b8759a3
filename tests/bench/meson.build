executable('from_turns', 'from_turns.c', dependencies: [recording_dep])
executable('stack_cost', 'stack_cost.c', dependencies: stack_dep)
scenes_dep = declare_dependency(
  link_with: static_library('scenes', 'scenes.c', dependencies: model_dep),
  dependencies: [model_dep, cc.find_library('m')],
)
executable('synthesize', 'synthesize.c', dependencies: [recording_dep, scenes_dep])
executable('bare_loop', 'bare_loop.c', include_directories: includes, dependencies: dependency('threads'))
executable('load', 'load.c', include_directories: includes)
