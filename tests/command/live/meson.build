test('command', pytest, args: pytest_args + [meson.current_source_dir()], env: test_env,
  depends: [puppet, tidy_game, sumac_command], suite: 'command', timeout: 300)
