sources += files(
  'abilities.c',
  'elbow_room.c',
  'host.c',
  'launcher.c',
  'pages.c',
  'perf_access.c',
  'priority.c',
  'probes.c',
  'source_file.c',
  'survey.c',
  'topology.c',
)
