marked = executable('marked', '../programs/marked.c', link_with: libstallmap, kwargs: unsanitized)
suites += {'name': 'library_counters',
           'sources': files('test_counters.c', 'fake_kernel.c') + library_counting,
           'includes': [library_includes]}
suites += {'name': 'library', 'sources': files('test_library.c'), 'depends': [marked, confine]}
