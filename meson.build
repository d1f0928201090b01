project('stallmap', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
x86 = host_machine.cpu_family() == 'x86_64'
arm64 = host_machine.cpu_family() == 'aarch64'
python = find_program('python3')
add_project_arguments('-D_GNU_SOURCE', '-DSTALLMAP_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

libraries = [
  dependency('glib-2.0', include_type: 'system'),
  dependency('hwloc', version: '>= 2.5', include_type: 'system'),
  dependency('json-c', include_type: 'system'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('liblzma'),
  dependency('libzstd'),
  dependency('threads'),
  dependency('zlib'),
  cc.find_library('Zydis'),
  cc.find_library('iberty'),
  cc.find_library('m'),
  cc.find_library('pfm'),
]

# Each folder adds its files. The order is that of the layers in docs/architecture.md.
sources = []
foreach folder : ['base', 'host', 'binary', 'recording', 'cpu', 'process', 'model', 'trace',
                  'collect', 'import', 'experiment', 'profile', 'merge', 'analysis', 'report',
                  'export']
  subdir('src' / folder)
endforeach
subdir('data')
subdir('lib/heap')
subdir('lib/regions')

# With PKG_CONFIG_PATH=build, programs build and run against the library where it is.
configure_file(input: 'lib/regions/in-place.pc.in', output: 'stallmap.pc',
  configuration: {'source': meson.project_source_root(), 'build': meson.project_build_root(),
                  'version': meson.project_version()})

includes = include_directories('src')
core = declare_dependency(
  link_with: static_library('core', sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries)

static_library('portable', portable, dependencies: core)

subdir('src/cli')
stallmap = executable('stallmap', cli_sources, dependencies: core, install: true)

subdir('examples')
subdir('tools')

# Only the tests need cmocka and a C++ compiler, so the program builds without them.
if get_option('tests')
  subdir('tests')
endif
