looplag = executable('looplag',
  'main.c',
  dependencies: [
    model_dep,
  ],
  install: true,
)
