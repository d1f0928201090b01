sources += files(
  'capacity.c',
  'chunk.c',
  'codec.c',
  'data_fields.c',
  'fields.c',
  'file.c',
  'meter_fields.c',
  'output.c',
  'region_events.c',
  'region_fields.c',
  'writer.c',
)
