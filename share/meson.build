custom_target('looplag.1',
  input: '../docs/looplag.1.scd',
  output: 'looplag.1',
  command: [find_program('scdoc')],
  feed: true,
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

install_data('looplag.bash', rename: 'looplag', install_dir: get_option('datadir') / 'bash-completion/completions')

# Debian's zsh looks in site-functions under /usr/local only.
zsh_functions = get_option('prefix') == '/usr' ? 'zsh/vendor-completions' : 'zsh/site-functions'
install_data('_looplag', install_dir: get_option('datadir') / zsh_functions)

configure_file(
  input: 'looplag@.service.in',
  output: 'looplag@.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_data('alerts.yml', 'grafana.json', install_dir: get_option('datadir') / 'looplag')
install_data('looplag.sysusers', rename: 'looplag.conf', install_dir: 'lib/sysusers.d')
