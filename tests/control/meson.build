test('control', pytest, args: pytest_args + [meson.current_source_dir()], env: test_env,
  depends: [puppet, sumac_command], suite: 'control', timeout: 300)
