# NAME: [dependencies], for tests/unit/test_NAME.c
unit_tests = {
  'advice': [summary_dep],
  'budget': [summary_dep],
  'capture': [capture_dep],
  'metrics': [report_dep],
  'delay': [recording_dep, summary_dep, cc.find_library('m')],
  'histogram': [model_dep, cc.find_library('m')],
  'model': [model_dep],
  'player': [tui_dep],
  'native_stack': [stack_dep],
  'recording': [recording_dep, scenes_dep],
  'sourcemap': [sourcemap_dep],
  'target': [target_dep],
  'v8': [stack_dep],
  'v8_walk': [stack_dep],
  'cpython': [stack_dep],
  'summary': [summary_dep, scenes_dep],
}

foreach name, dependencies : unit_tests
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: dependencies),
    protocol: 'tap',
    suite: 'unit',
    env: {'G_TEST_SRCDIR': meson.current_source_dir()},
    timeout: 120,
  )
endforeach

executable('save_v8', '../data/v8/save.c', dependencies: stack_dep)
