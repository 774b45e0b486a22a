oracle_game = executable('oracle-game', 'calls.c', 'game.c', 'history.c', 'jobs.c',
  include_directories: '..', c_args: '-fno-builtin', dependencies: [sumac_dep, threads],
  override_options: ['optimization=1', 'debug=true', 'b_lto=false'])
test('oracle', pytest, args: pytest_args + files('test_oracle.py'), env: test_env,
  depends: [oracle_game, sumac_command], suite: 'oracle', timeout: 300)

# Without debug information, so that the only types are those of vtables.
graph_game = executable('graph-game', 'graph_game.cpp', dependencies: [sumac_dep, threads],
  cpp_args: '-fno-builtin', override_options: ['optimization=1', 'debug=false', 'b_lto=false'])
test('retained', pytest, args: pytest_args + files('test_retained.py'), env: test_env,
  depends: [graph_game, sumac_command], suite: 'oracle', timeout: 300)
