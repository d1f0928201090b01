sources += files(
  'any_file.c',
  'perf_binaries.c',
  'perf_data.c',
  'perf_header.c',
  'perf_order.c',
  'perf_samples.c',
  'perf_stacks.c',
  'perf_stream.c',
  'perf_tasks.c',
  'simpleperf.c',
  'perf_stat.c',
  'perf_stat_line.c',
)
