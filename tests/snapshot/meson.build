saboteur = shared_module('saboteur', 'saboteur.c', dependencies: [threads, libdl])

test('snapshot', pytest, args: pytest_args + [meson.current_source_dir()], env: test_env,
  depends: [puppet, tidy_game, saboteur, wrappable_sumac, sumac_command],
  suite: 'snapshot', timeout: 300)
