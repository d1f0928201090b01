sources += files(
  'heaps.c',
  'ids.c',
  'inputs.c',
  'merge.c',
  'plan.c',
  'plan_notices.c',
  'totals.c',
)
