suites += {'name': 'eligible', 'sources': files('test_eligible.c')}
if not x86
  subdir_done()
endif

suites += {'name': 'catch', 'sources': files('test_catch.c')}
suites += {'name': 'phases', 'sources': files('test_phases.c')}
suites += {
  'name': 'translator',
  'sources': files('random_code.c', 'random_program.c', 'reference.c', 'subject.c',
                   'test_translator.c'),
}

# One test for each hazard, then short versions of the soak and of the kills.
bench = meson.project_source_root() / 'bench'
trials = {}
foreach row : import('fs').read(bench / 'hazards.tsv').strip().split('\n')
  name = row.split('\t')[0]
  # Sanitizers slow the tracer's exit, which widens the gap for set-uid that docs/tracing.md lists.
  if name != 'name' and (name != 'set_uid' or get_option('b_sanitize') == 'none')
    trials += {'hazard_' + name: [bench / 'soak.py', name]}
    # The sanitizers see the same code of ours in exact_soak and in tests/cli/test_exact.c.
    if get_option('b_sanitize') == 'none'
      trials += {'exact_' + name: [bench / 'exact_hazards.py', name]}
    endif
  endif
endforeach
trials += {
  'soak': [bench / 'soak.py', 'gcc', 'gzip', 'perl', 'sort', 'xz_threads'],
  'exact_soak': [bench / 'exact_hazards.py', 'gzip', 'perl', 'sort', 'xz_threads'],
  'exact_kills': [bench / 'kills.py', '--exact', '--kills=8', 'plain', 'exceptions', 'timeouts',
                  'long_writes'],
  'kills': [bench / 'kills.py', '--kills=12', 'plain', 'exceptions', 'listed_sequence', 'timeouts'],
}
foreach name, arguments : trials
  test(name, python, args: ['-B', arguments, '--build', meson.project_build_root()],
    depends: [stallmap, confine, hazard_programs], timeout: 600)
endforeach
