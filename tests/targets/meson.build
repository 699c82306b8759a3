threads = dependency('threads')
executable('pollers', 'pollers.c', dependencies: [glib, threads])

# So that plain `meson setup` needs nothing that only tests do.
liburing = dependency('liburing', required: false, disabler: true, include_type: 'system')
executable('loop', 'loop.c',
  c_args: ['-O2', '-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
  dependencies: [glib, liburing, threads],
  override_options: ['b_sanitize=none'],
)
shared_module('stepped_clock', 'stepped_clock.c', override_options: ['b_sanitize=none'])
