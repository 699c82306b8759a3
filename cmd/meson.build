looplag = executable('looplag',
  'invoker.c',
  'load.c',
  'main.c',
  'output.c',
  'report.c',
  dependencies: [
    model_dep,
    recording_dep,
    report_dep,
  ],
  install: true,
)
