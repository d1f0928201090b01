suites += {'name': 'attribution', 'sources': files('test_attribution.c')}
if x86
  suites += {'name': 'unwind', 'sources': files('test_unwind.c', 'stepper.c')}
elif arm64
  suites += {'name': 'unwind', 'sources': files('test_unwind_arm64.c', 'stepper.c'),
             'depends': stack_programs}
endif
foreach name : ['procfs', 'records']
  suites += {'name': name, 'sources': files('test_' + name + '.c')}
endforeach
if x86 or arm64
  suites += {'name': 'stops', 'sources': files('test_stops.c'), 'depends': [confine]}
endif
suites += {'name': 'cycle_clock', 'sources': files('test_cycle_clock.c')}
suites += {'name': 'heat', 'sources': files('test_heat.c')}
suites += {'name': 'pace', 'sources': files('test_pace.c')}
suites += {'name': 'heap_sums',
           'sources': files('test_heap_sums.c', '../../lib/heap/channel.c',
                            '../../lib/heap/marks.c')}
suites += {'name': 'counting', 'sources': files('test_counting.c')}
if x86
  suites += {'name': 'metering', 'sources': files('test_metering.c', 'metered_run.c'),
             'link_args': ['-Wl,--wrap=bursts_touch']}
endif
