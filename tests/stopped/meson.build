stopped_game = executable('stopped-game', 'actor.c', 'game.c', include_directories: '..',
  c_args: '-fno-builtin', dependencies: [sumac_dep, threads])
test('stopped', pytest, args: pytest_args + files('test_stopped.py'), env: test_env,
  depends: [stopped_game, sumac_command], suite: 'stopped', timeout: 300)
