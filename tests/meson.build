cmocka = dependency('cmocka')
fake_events = files('fake_events.c')
subdir('programs')
workbench = files('workbench.c')

# Each folder tests the folder of src/ with its name, and adds to `suites`: one program a file.
suites = []
foreach folder : ['base', 'host', 'binary', 'recording', 'cpu', 'model', 'trace', 'collect', 'profile',
                  'import', 'experiment', 'analysis', 'report', 'merge', 'export', 'cli', 'lib']
  subdir(folder)
endforeach

foreach suite : suites
  test(suite['name'],
    executable('test_' + suite['name'], suite['sources'], dependencies: [core, cmocka],
      include_directories: [include_directories('.')] + suite.get('includes', []),
      link_args: suite.get('link_args', [])),
    env: {'STALLMAP': stallmap.full_path(), 'SOURCE_ROOT': meson.project_source_root(),
          'BUILD_ROOT': meson.project_build_root()},
    depends: [stallmap] + suite.get('depends', []),
    timeout: 300)
endforeach

subdir('fuzz')
subdir('guest')
subdir('tools')
