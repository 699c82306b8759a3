executable('synthesize', 'synthesize.c', 'scenes.c', dependencies: [recording_dep, cc.find_library('m')])
