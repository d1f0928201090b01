# For maintainers of the CPU tables: see docs/cpu-tables.md.
list_forms = executable('list_forms', 'cpu-tables/list_forms.c', dependencies: core)
executable('census', 'cpu-tables/census.c', dependencies: core)

run_target('cpu-tables', command: [python, files('cpu-tables/generate.py'), list_forms])

subdir('manual')
