suites += {'name': 'profile', 'sources': files('test_profile.c')}
suites += {'name': 'match', 'sources': files('test_match.c')}
suites += {'name': 'timeline', 'sources': files('test_timeline.c')}
suites += {'name': 'profile_regions', 'sources': files('test_regions.c')}
