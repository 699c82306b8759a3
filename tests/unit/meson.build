# NAME: [dependencies], for tests/unit/test_NAME.c
unit_tests = {
  'budget': [summary_dep],
  'metrics': [report_dep],
  'model': [model_dep],
  'native_stack': [stack_dep],
  'sourcemap': [sourcemap_dep],
  'target': [target_dep],
  'cpython': [stack_dep],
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
