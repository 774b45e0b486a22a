if not (get_option('shims') and command_found)
  subdir_done()
endif

puppet = executable('puppet', 'puppet.c', 'puppet_holders.c', 'puppet_process.c',
  dependencies: [sumac_dep, threads], override_options: ['debug=true'])
tidy_game = executable('tidy_game', 'tidy_game.cpp',
  dependencies: [threads, libdl], override_options: ['debug=true'])
saboteur = shared_module('saboteur', 'saboteur.c', dependencies: [threads, libdl])

test('export', pytest, args: pytest_args + [meson.current_source_dir()], env: test_env,
  depends: [puppet, tidy_game, saboteur, sumac_command], suite: 'export', timeout: 300)
