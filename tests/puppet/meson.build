# The games that the tests of snapshots, the control socket and the command drive.
puppet = executable('puppet', 'puppet.c', 'puppet_holders.c', 'puppet_process.c',
  dependencies: [sumac_dep, threads], override_options: ['debug=true'])
tidy_game = executable('tidy_game', 'tidy_game.cpp',
  dependencies: [threads, libdl], override_options: ['debug=true'])
