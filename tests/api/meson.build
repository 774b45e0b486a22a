test('pressure',
  executable('test-pressure', 'test_pressure.c', dependencies: [core_dep, criterion]),
  suite: ['api', 'unit'])

if get_option('shims') and command_found
  crashes = executable('crashes', 'crashes.c', include_directories: '..', dependencies: threads,
    c_args: '-fno-builtin', override_options: ['optimization=0', 'debug=true'])
  classes = executable('classes', 'classes.cpp', override_options: ['optimization=0', 'debug=true'])
  test('crashes', pytest, args: pytest_args + files('test_crashes.py'), env: test_env,
    depends: [crashes, classes, libsumac, sumac_command], suite: 'api', timeout: 120)
  handlers = executable('handlers', 'handlers.cpp', dependencies: [threads, libdl],
    cpp_args: '-fnon-call-exceptions', override_options: ['optimization=0'])
  test('handlers', pytest, args: pytest_args + files('test_handlers.py'), env: test_env,
    depends: [handlers, libsumac], suite: 'api', timeout: 120)
endif
