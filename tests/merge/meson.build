if x86
  suites += {'name': 'merge', 'sources': files('test_merge.c')}
endif
suites += {'name': 'imbalance', 'sources': files('test_imbalance.c')}
