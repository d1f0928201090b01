subdir('programs')

# What suites share is compiled once, and each links the parts that it uses.
test_base = declare_dependency(dependencies: [core, dependency('cmocka')],
  include_directories: include_directories('.'))
test_helpers = declare_dependency(dependencies: test_base,
  link_with: static_library('helpers', 'analysis/story.c', 'cpu/fake_pmu.c', 'cpu/fake_samples.c',
    'fake_events.c', 'host/fake_machine.c', 'merge/parts.c', 'model/synthetic.c',
    'recording/examples.c', 'report/scene.c', 'workbench.c', dependencies: test_base))

# Each folder tests the folder of src/ with its name, and adds to `suites`: one program a file.
suites = []
foreach folder : ['base', 'host', 'binary', 'recording', 'cpu', 'model', 'trace', 'collect', 'profile',
                  'import', 'experiment', 'analysis', 'report', 'merge', 'export', 'cli', 'lib']
  subdir(folder)
endforeach

foreach suite : suites
  test(suite['name'],
    executable('test_' + suite['name'], suite['sources'], dependencies: test_helpers,
      include_directories: suite.get('includes', []), link_args: suite.get('link_args', [])),
    env: {'STALLMAP': stallmap.full_path(), 'SOURCE_ROOT': meson.project_source_root(),
          'BUILD_ROOT': meson.project_build_root()},
    depends: [stallmap] + suite.get('depends', []),
    timeout: 300)
endforeach

subdir('fuzz')
subdir('guest')
subdir('tools')
