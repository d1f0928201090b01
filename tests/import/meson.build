foreach suite : ['perf_data', 'real_files']
  test(suite, python, args: ['-B', files('test_' + suite + '.py')],
    env: {'STALLMAP': stallmap.full_path()}, depends: stallmap, timeout: 300)
endforeach
suites += {'name': 'perf_stat', 'sources': files('test_perf_stat.c')}
suites += {'name': 'perf_relay', 'sources': files('test_perf_relay.c')}
