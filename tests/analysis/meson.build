story = files('story.c') + synthetic + fake_events
if x86
  suites += [
    {'name': 'causes', 'sources': files('test_causes.c') + story},
    {'name': 'diagnosis', 'sources': files('test_diagnosis.c') + story},
    {'name': 'flow', 'sources': files('test_flow.c', '../report/scene.c') + story},
    {'name': 'memory', 'sources': files('test_memory.c', '../report/scene.c') + story},
    {'name': 'pipeline', 'sources': files('test_pipeline.c') + story},
  ]
endif
suites += {'name': 'diff', 'sources': files('test_diff.c', '../report/scene.c') + fake_events}
suites += {'name': 'comparison', 'sources': files('test_comparison.c') + workbench}
