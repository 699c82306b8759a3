# NAME: [dependencies], for tests/fuzz/fuzz_NAME.c, whose first inputs are in tests/fuzz/seeds/NAME.
fuzzers = {
  'cpython': [stack_dep],
  'duration': [model_dep],
  'elf': [stack_dep],
  'proc_text': [target_dep],
  'sourcemap': [sourcemap_dep],
  'recording': [recording_dep, report_dep],
  'unwind': [stack_dep],
  'v8': [stack_dep],
}

foreach name, dependencies : fuzzers
  if get_option('fuzz')
    executable('fuzz_' + name, 'fuzz_' + name + '.c', dependencies: dependencies, link_args: '-fsanitize=fuzzer')
  else
    # Compiled all the same, so that every build and the linters see them.
    static_library('fuzz_' + name, 'fuzz_' + name + '.c', dependencies: dependencies)
  endif
endforeach
