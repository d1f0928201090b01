foreach name : ['annotate', 'html', 'text', 'views', 'waits']
  suites += {'name': 'report_' + name, 'sources': files('test_' + name + '.c')}
endforeach

write_page = executable('write_page', 'write_page.c', dependencies: test_helpers)
# The page is the same under the sanitizers, where report_html covers the code that writes it.
if get_option('b_sanitize') == 'none' and not meson.is_cross_build()
  test('browser', python, args: ['-B', files('test_browser.py')],
    env: {'STALLMAP': stallmap.full_path(), 'WRITE_PAGE': write_page.full_path(),
          'PYTHONPATH': meson.project_source_root() / 'tests/import'},
    depends: [stallmap, write_page], timeout: 900)
endif
