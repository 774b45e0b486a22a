test('options',
  executable('test-config', 'test_options.c', 'test_selectors.c',
    dependencies: [kit_dep, core_dep, criterion]),
  suite: ['config', 'unit'])

if get_option('shims') and command_found
  test('options manual', pytest, args: pytest_args + files('test_options.py'), env: test_env,
    depends: sumac_command, suite: 'config')
endif
