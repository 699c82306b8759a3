subdir('tui')

looplag = executable('looplag',
  'diff.c',
  'gate_rules.c',
  'invoker.c',
  'load.c',
  'main.c',
  'output.c',
  'replay.c',
  'report.c',
  dependencies: [
    model_dep,
    recording_dep,
    report_dep,
    tui_dep,
  ],
  install: true,
)
