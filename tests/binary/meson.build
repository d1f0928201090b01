suites += {'name': 'binary_tables', 'sources': files('test_tables.c')}
suites += {'name': 'binary_image', 'sources': files('test_image.c')}
suites += {'name': 'decoder', 'sources': files('test_decoder.c')}
if x86
  suites += {'name': 'loops', 'sources': files('test_loops.c')}
  suites += {'name': 'types', 'sources': files('test_types.c')}
endif
