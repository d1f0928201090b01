sources += files(
  'error.c',
  'paged_table.c',
  'printable.c',
  'reader.c',
  'spelling.c',
  'table.c',
)
