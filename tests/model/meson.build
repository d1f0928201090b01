if x86
  suites += {'name': 'model', 'sources': files('test_model.c')}
  suites += {'name': 'usage', 'sources': files('test_usage.c')}
endif
