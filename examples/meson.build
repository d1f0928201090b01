executable('weblog', 'weblog.c', override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'])

mpi = dependency('mpi', language: 'c', required: false, include_type: 'system')
if mpi.found() and not meson.is_cross_build()
  executable('stencil', 'stencil.c', dependencies: [mpi, cc.find_library('m')],
    build_by_default: false, override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'])
endif
executable('regions', 'regions.c', link_with: libstallmap, include_directories: '../lib/include',
  build_by_default: false)
