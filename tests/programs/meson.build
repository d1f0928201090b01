# stallmap leaves a sanitized program alone, so these are always built plain.
unsanitized = {'override_options': ['b_sanitize=none'], 'dependencies': dependency('threads')}
confine = executable('confine', 'confine.c', kwargs: unsanitized)
fragile = executable('fragile', 'fragile.c', kwargs: unsanitized)
service = executable('service', 'service.c', kwargs: unsanitized)
if x86
  add_languages('cpp', native: false)
  allocates = executable('allocates', 'allocates.cpp', kwargs: unsanitized)
  subdir('hazards')
endif

# The emulated guest has no compiler, so arm64's tests have their programs built beforehand.
if arm64
  as_released = unsanitized + {'override_options': ['b_sanitize=none', 'optimization=2', 'debug=true']}
  signed = '-mbranch-protection=standard'
  busy = executable('busy', 'busy.c', kwargs: as_released)
  known_arm64 = executable('known_arm64', 'known_arm64.c', c_args: signed, kwargs: as_released)
  executable('regions_arm64', 'regions_arm64.c', link_with: libstallmap, kwargs: as_released)
  stack_programs = []
  foreach name, flags : {
    'plain': [[], []],
    'signed': [signed, []],
    'guarded': [[], '-Wl,-z,pac-plt'], # only to be read, as glibc signs no slots
    'frameless': ['-fomit-frame-pointer', []],
    'tableless': [[signed, '-g0', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables'], []],
    'static': [[], '-static'],
  }
    stack_programs += executable('stacks-' + name, 'stacks.c', c_args: flags[0],
      link_args: [flags[1], '-Wl,-z,now'], kwargs: as_released)
  endforeach
endif
