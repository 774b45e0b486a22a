if is_variable('bench_programs') and get_option('shims')
  test('bench', pytest, args: pytest_args + files('test_harness.py'), env: test_env,
    depends: bench_programs, suite: 'bench', timeout: 120)
endif
