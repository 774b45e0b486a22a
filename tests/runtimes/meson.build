# If a runtime is missing, its tests fail and name the package.
games = []
collector = dependency('bdw-gc', required: false, include_type: 'system')
if collector.found()
  games += executable('boehm', 'boehm.c', c_args: '-fno-builtin', dependencies: [collector, threads])
endif

test('runtimes', pytest, args: pytest_args + files('test_generated_code.py', 'test_runtimes.py'),
  env: test_env,
  depends: [games, libsumac, probes, sumac_command], suite: 'runtimes', timeout: 300)
