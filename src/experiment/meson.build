sources += files(
  'command_line.c',
  'controls.c',
  'counters.c',
  'experiment.c',
  'fixed_work.c',
  'runner.c',
  'starter.c',
)

# Its memory is the least peak that can be measured, so it is never sanitized.
starter = executable('stallmap-starter', 'starter.c', 'starter_main.c',
  include_directories: include_directories('..'),
  c_args: '-fno-sanitize=all',
  link_args: ['-Wl,-z,now', '-s'],
  override_options: ['b_sanitize=none', 'b_coverage=false'])

sources += custom_target(input: starter, output: 'starter_bytes.c',
  command: [python, files('../../tools/embed_bytes.py'), 'starter', '@INPUT@', '@OUTPUT@'])
