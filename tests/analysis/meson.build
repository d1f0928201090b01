if x86
  suites += [
    {'name': 'causes', 'sources': files('test_causes.c')},
    {'name': 'diagnosis', 'sources': files('test_diagnosis.c')},
    {'name': 'flow', 'sources': files('test_flow.c')},
    {'name': 'memory', 'sources': files('test_memory.c')},
    {'name': 'pipeline', 'sources': files('test_pipeline.c')},
  ]
endif
suites += {'name': 'diff', 'sources': files('test_diff.c')}
suites += {'name': 'comparison', 'sources': files('test_comparison.c')}
