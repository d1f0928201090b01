suites += {'name': 'commands', 'sources': files('test_commands.c')}
suites += {'name': 'output', 'sources': files('test_output.c'), 'depends': confine}
if x86
  suites += {'name': 'exact', 'sources': files('test_exact.c'), 'depends': confine}
  suites += {'name': 'heap', 'sources': files('test_heap.c'), 'depends': [allocates, confine]}
  suites += {'name': 'names', 'sources': files('test_names.c')}
  suites += {'name': 'pipeline_command', 'sources': files('test_pipeline.c')}
endif
suites += {'name': 'record', 'sources': files('test_record.c'),
           'depends': [confine, fragile, service]}
suites += {'name': 'stat', 'sources': files('test_stat.c')}
suites += {'name': 'launchers', 'sources': files('test_launchers.c')}
suites += {'name': 'sampled_events', 'sources': files('test_sampled_events.c')}
