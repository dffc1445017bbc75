prefix = get_option('prefix')
paths = { 'PROGRAM': prefix / get_option('bindir') / 'wardfs' }
configure_file(
  input: 'wardfs@.service.in',
  output: 'wardfs@.service',
  configuration: paths,
  install_dir: get_option('datadir') / 'systemd/user',
)
configure_file(
  input: 'apparmor.in',
  output: 'wardfs',
  configuration: paths,
  install_dir: data_dir / 'apparmor',
)
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/wardfs', strip_directory: true)
install_subdir('../contrib', install_dir: data_dir)

if not meson.can_run_host_binaries()
  warning('The man pages and completions come from running wardfs, so this build has none.')
  subdir_done()
endif

generate = [find_program('python3'), '-B', files('generate.py')]
modules = files('commands.py', 'completions.py', 'manual.py')
# Under /usr, Debian's zsh looks in a folder of its own.
is_debian = prefix == '/usr' and import('fs').exists('/etc/debian_version')
zsh_dir = is_debian ? 'zsh/vendor-completions' : 'zsh/site-functions'
completions = {
  'bash': ['wardfs.bash', 'bash-completion/completions'],
  'fish': ['wardfs.fish', 'fish/vendor_completions.d'],
  'zsh': ['_wardfs', zsh_dir],
}
foreach shell, place : completions
  custom_target(
    output: place[0],
    command: [generate, shell, wardfs],
    depend_files: modules,
    capture: true,
    install: true,
    install_dir: get_option('datadir') / place[1],
  )
endforeach

scdoc = find_program('scdoc', native: true, required: false)
if not scdoc.found()
  warning('Without scdoc, this build has no man pages.')
  subdir_done()
endif
pages = {
  'wardfs.1': ['commands', wardfs, files('wardfs.1.scd')],
  'wardfs-policy.5': ['policy', files('../docs/policy.md')],
}
foreach page, arguments : pages
  source = custom_target(
    output: page + '.scd',
    command: [generate, arguments],
    depend_files: modules,
    capture: true,
  )
  custom_target(
    input: source,
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach
