sources += files(
  'activity.c',
  'bystanders.c',
  'family.c',
  'fault_mark.c',
  'forward.c',
  'launch.c',
  'memory.c',
  'pristine.c',
  'regions.c',
  'shield.c',
  'status.c',
  'suspend.c',
  'target.c',
)
if x86
  sources += files('abi_x86.c', 'follow.c', 'sleeper.c', 'timeout.c')
elif arm64
  sources += files('abi_arm64.c')
endif
if x86 or arm64
  sources += files('alarm.c', 'catch.c', 'mend.c', 'stops.c', 'tracee.c', 'transfer.c', 'trigger.c')
  # Gives the linters the flags for the file that other architectures build.
  static_library('stops_unsupported', 'stops_unsupported.c', build_by_default: false,
    include_directories: include_directories('..'), dependencies: libraries)
else
  sources += files('stops_unsupported.c')
endif
