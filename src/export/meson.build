sources += files(
  'callgrind.c',
  'csv.c',
  'ctf.c',
  'destination.c',
  'export.c',
  'firefox.c',
  'folded.c',
  'pprof.c',
  'samples.c',
)
