parts = files('parts.c') + story + workbench
if x86
  suites += {'name': 'merge', 'sources': files('test_merge.c') + parts + example_events}
endif
suites += {'name': 'imbalance', 'sources': files('test_imbalance.c') + parts}
