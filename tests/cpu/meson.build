suites += [
  {'name': 'cpu_core', 'sources': files('test_core.c')},
  {'name': 'cpu_timings', 'sources': files('test_timings.c')},
  {'name': 'formula', 'sources': files('test_formula.c')},
  {'name': 'vendors', 'sources': files('test_vendors.c')},
]
