saboteur = shared_module('saboteur', 'saboteur.c', dependencies: [threads, libdl])
scan_programs = [
  shared_module('yama', 'yama.c', dependencies: libdl),
  executable('graph', 'graph.c', c_args: '-fno-builtin', dependencies: [sumac_dep, threads]),
  executable('churner', 'churner.c', c_args: '-fno-builtin', dependencies: [sumac_dep, threads]),
  executable('recycler', 'recycler.c', c_args: '-fno-builtin', dependencies: [sumac_dep, threads]),
  executable('sparse', 'sparse.c', c_args: '-fno-builtin'),
  executable('withholder', 'withholder.c', c_args: '-fno-builtin', link_args: '-Wl,-z,now'),
  executable('quitter', 'quitter.c', c_args: ['-fno-builtin', '-U_FORTIFY_SOURCE'],
    override_options: ['optimization=0'], dependencies: threads),
  executable('victim', 'victim.c', c_args: '-fno-builtin', dependencies: threads),
  executable('borrower', 'borrower.c', dependencies: libdl),
  executable('waiters', 'waiters.c', c_args: ['-fno-builtin', '-U_FORTIFY_SOURCE'],
    override_options: ['optimization=2'], link_args: '-Wl,-z,now', # binding spills registers
    dependencies: [sumac_dep, threads, cc.find_library('util')]),
  executable('verdicts-shared', 'verdicts.cpp', cpp_args: '-fno-builtin', dependencies: sumac_dep),
  executable('verdicts-archive', 'verdicts.cpp', cpp_args: '-fno-builtin',
    dependencies: sumac_archive_dep),
]

test('snapshot', pytest, args: pytest_args + [meson.current_source_dir()], env: test_env,
  depends: [puppet, tidy_game, saboteur, scan_programs, wrappable_sumac, sumac_command],
  suite: 'snapshot', timeout: 300)
