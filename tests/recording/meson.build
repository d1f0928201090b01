suites += {'name': 'recording_file', 'sources': files('test_file.c')}
suites += {'name': 'recording_damage', 'sources': files('test_damage.c')}
executable('write_examples', 'write_examples.c', dependencies: test_helpers)
