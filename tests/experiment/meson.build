suites += {'name': 'compare', 'sources': files('test_compare.c')}
