library_includes = include_directories('.', '../include', '../../src')
library_counting = files('cores.c', 'counters.c', 'native.c', 'plan.c')
library_counting += custom_target(input: cpu_data + files('../../data/counters/presets.txt'),
  output: 'library_events.c',
  command: [python, files('../../tools/library_events.py'), '@OUTPUT@', '@INPUT@'])

# It runs inside users' programs, so it is always optimised, and never sanitized. Threads call into
# it as they exit, so it is never unloaded.
libstallmap = shared_library('stallmap', library_counting, 'destination.c', 'kernel.c', 'process.c',
  'results.c', 'stallmap.c', 'store.c',
  version: '1.0.0',
  include_directories: library_includes,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'stallmap.map',
              '-Wl,-z,now', '-Wl,-z,nodelete'],
  link_depends: 'stallmap.map',
  dependencies: [dependency('threads'), cc.find_library('dl')],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
  install: true)

install_headers('../include/stallmap.h')
import('pkgconfig').generate(libstallmap, description: 'Time and count named regions of a program')
