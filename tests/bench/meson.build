executable('synthesize', 'synthesize.c', 'scenes.c', dependencies: [recording_dep, cc.find_library('m')])
executable('from_turns', 'from_turns.c', dependencies: [recording_dep])
executable('stack_cost', 'stack_cost.c', dependencies: stack_dep)
