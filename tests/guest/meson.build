# For the emulated machine of arm64.py, whose every count is known. So they are no tests here.
foreach name : ['counters', 'recording']
  executable('test_' + name, 'test_' + name + '.c', dependencies: test_helpers,
    build_by_default: false)
endforeach
