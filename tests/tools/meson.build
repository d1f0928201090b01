test('checks', python, args: ['-B', files('test_checks.py')])

# These run the program as a user would, which the other suites do under sanitizers.
if not meson.is_cross_build() and get_option('b_sanitize') == 'none'
  foreach suite : ['manual', 'tutorial']
    test(suite, python, args: ['-B', files('test_' + suite + '.py')], depends: [stallmap, manual],
      env: {'STALLMAP': stallmap.full_path(), 'BUILD_ROOT': meson.project_build_root()},
      timeout: 900)
  endforeach
endif
