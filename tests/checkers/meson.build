# These link the libraries as a game would, so the libraries must be ordinary ones.
if not get_option('shims') or get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

game_as_cxx = configure_file(input: 'game.c', output: 'game.cpp', copy: true)
as_written = ['-O0', '-g', '-fno-builtin', '-U_FORTIFY_SOURCE', '-w']
checked_by = {
  'sanitizers': [libsumac, libsumac_archive],
  'valgrind': [
    executable('game-shared', 'game.c', c_args: as_written, dependencies: [sumac_dep, threads]),
    executable('game-archive', game_as_cxx, cpp_args: as_written, dependencies: sumac_archive_dep),
  ],
}
if command_found
  checked_by += {'suppressions': [
    libsumac, sumac_command,
    executable('leaker', 'leaker.cpp', cpp_args: as_written, dependencies: threads),
    executable('leaker-sanitized', 'leaker.cpp', cpp_args: as_written + '-fsanitize=address',
      link_args: '-fsanitize=address', override_options: 'b_lundef=false', dependencies: threads),
  ]}
endif
if get_option('engine')
  checked_by += {'engine': libsumac_engine}
endif
foreach name, needed : checked_by
  test(name, pytest, args: pytest_args + files('test_@0@.py'.format(name)), env: test_env,
    depends: needed, suite: 'checkers', timeout: 300)
endforeach
