write_story = executable('write_story', 'write_story.c', dependencies: test_helpers)
test('export', python, args: ['-B', files('test_export.py')],
  env: {'STALLMAP': stallmap.full_path(), 'WRITE_STORY': write_story.full_path(),
        'PYTHONPATH': meson.project_source_root() / 'tests' / 'import'},
  depends: [stallmap, write_story], timeout: 300)
