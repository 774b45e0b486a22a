test('pressure',
  executable('test-pressure', 'test_pressure.c', dependencies: [core_dep, criterion]),
  suite: ['api', 'unit'])

if get_option('shims') and command_found
  crashes = executable('crashes', 'crashes.c', include_directories: '..', dependencies: threads,
    c_args: '-fno-builtin', override_options: ['optimization=0', 'debug=true'])
  test('crashes', pytest, args: pytest_args + files('test_crashes.py'), env: test_env,
    depends: [crashes, libsumac, sumac_command], suite: 'api', timeout: 120)
endif
