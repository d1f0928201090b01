suites += [
  {'name': 'abilities', 'sources': files('test_abilities.c')},
  {'name': 'survey', 'sources': files('test_survey.c')},
]
