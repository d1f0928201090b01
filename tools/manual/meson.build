docs = get_option('datadir') / 'doc/stallmap'
install_data('../../README.md', '../../CHANGELOG.md', '../../NOTICE', install_dir: docs)
install_subdir('../../docs', install_dir: docs)
install_subdir('../../examples', install_dir: docs, exclude_files: 'meson.build')

# These come from --help, so a cross build needs a stallmap that runs here.
helper = get_option('manual_from') != '' ? files(get_option('manual_from')) : stallmap
if meson.is_cross_build() and get_option('manual_from') == ''
  message('No man pages or completion: name a native stallmap with -Dmanual_from=PATH')
else
  manual = custom_target('manual', input: helper, output: ['man1', 'stallmap', '_stallmap'],
    command: [python, '-B', files('generate.py'), '@INPUT@', get_option('prefix') / docs / 'docs',
              '@OUTPUT@'],
    depend_files: files('completion.bash.in', 'completion.py', 'completion.zsh.in', 'help_text.py',
                        'man_page.py'),
    install: true,
    install_dir: [get_option('mandir'), get_option('datadir') / 'bash-completion/completions',
                  get_option('datadir') / 'zsh/site-functions'])
  alias_target('manual', manual)
endif
