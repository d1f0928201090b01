suites += {'name': 'profile', 'sources': files('test_profile.c') + fake_events}
suites += {'name': 'match', 'sources': files('test_match.c') + fake_events}
suites += {'name': 'timeline', 'sources': files('test_timeline.c') + fake_events}
suites += {'name': 'profile_regions', 'sources': files('test_regions.c') + fake_events}
