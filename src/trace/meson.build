sources += files(
  'burst.c',
  'eligible.c',
  'image.c',
  'witness.c',
)
if x86
  sources += files(
    'exact/calls.c',
    'exact/ledger.c',
    'exact/objection.c',
    'exact/space.c',
    'exact/supervisor.c',
    'exact/thread.c',
    'exact/weave.c',
    'x86/arenas.c',
    'x86/assembler.c',
    'x86/blocks.c',
    'x86/cache.c',
    'x86/inject.c',
    'x86/instrument.c',
    'x86/lookups.c',
    'x86/phases.c',
    'x86/reducer.c',
    'x86/replay.c',
    'x86/routines.c',
    'x86/run.c',
    'x86/tracer.c',
    'x86/withdraw.c',
  )
endif

# What other architectures get instead. On x86 it is only compiled, so that it stays correct.
portable = files('exact/unsupported.c', 'unsupported.c')
if not x86
  sources += portable
endif
