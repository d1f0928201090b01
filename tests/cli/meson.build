suites += {'name': 'commands', 'sources': files('test_commands.c') + scene}
suites += {'name': 'output', 'sources': files('test_output.c') + example_events + workbench,
           'depends': confine}
if x86
  suites += {'name': 'exact', 'sources': files('test_exact.c') + workbench, 'depends': confine}
  suites += {'name': 'heap', 'sources': files('test_heap.c') + workbench,
             'depends': [allocates, confine]}
  suites += {'name': 'names', 'sources': files('test_names.c') + workbench}
  suites += {'name': 'pipeline_command',
             'sources': files('test_pipeline.c', '../report/scene.c') + story + workbench}
endif
suites += {'name': 'record', 'sources': files('test_record.c') + workbench,
           'depends': [confine, fragile, service]}
suites += {'name': 'stat', 'sources': files('test_stat.c') + workbench}
suites += {'name': 'launchers', 'sources': files('test_launchers.c') + workbench}
suites += {'name': 'sampled_events', 'sources': files('test_sampled_events.c') + workbench}
