# These are watched, not tested, so they are built plainly whatever looplag is built with.
plain = declare_dependency(
  compile_args: ['-O2', '-fno-sanitize=all'],
  link_args: '-fno-sanitize=all',
  dependencies: dependency('threads'),
)
# Optional, so that `meson setup` needs nothing that only tests do.
liburing = dependency('liburing', required: false, disabler: true, include_type: 'system')

executable('loop', 'loop.c',
  c_args: ['-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
  dependencies: [glib, liburing, plain],
)
executable('pollers', 'pollers.c', dependencies: [glib, plain])
shared_module('stepped_clock', 'stepped_clock.c', dependencies: plain)
