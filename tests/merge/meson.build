parts = files('parts.c') + story + workbench
suites += {'name': 'merge', 'sources': files('test_merge.c') + parts + example_events}
suites += {'name': 'imbalance', 'sources': files('test_imbalance.c') + parts}
