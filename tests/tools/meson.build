# Each test makes a small project of its own, so none of them needs this build.
test('tools', pytest, args: pytest_args + meson.current_source_dir(), env: test_env,
  suite: 'tools', timeout: 300, priority: 1)
