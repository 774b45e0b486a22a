test('tracker',
  executable('test-tracker', 'fixture.c', 'test_blocks.c', 'test_model.c', 'test_quarantine.c',
    'test_registry.c', 'test_tags.c', 'threads/test_backlog.c', 'threads/test_numbers.c',
    dependencies: [kit_dep, core_dep, criterion]),
  suite: ['track', 'unit'], timeout: 300)

test('tracker off',
  executable('test-tracker-off', 'test_levels.c', 'test_off.c', 'test_sampling.c',
    'heaps/test_heaps.c', 'heaps/test_model.c', 'profile/test_bounds.c',
    dependencies: [kit_dep, core_dep, criterion, threads, cc.find_library('m')]),
  suite: ['track', 'unit'], timeout: 120)

# Sanitizer builds have no shims, and these programs need malloc itself to be Sumac's.
if not get_option('shims')
  subdir_done()
endif

# Unoptimised and without built-ins, so that each call and each mistake stays on its line.
as_written = ['-O0', '-g', '-fno-builtin', '-U_FORTIFY_SOURCE']
track_programs = [
  executable('misuse', 'programs/misuse.cpp', cpp_args: as_written + '-fsized-deallocation',
    dependencies: [sumac_dep, threads]),
  executable('interpreter', 'programs/interpreter.c', c_args: as_written, dependencies: sumac_dep),
  executable('reload', 'programs/reload.c', c_args: as_written, dependencies: [sumac_dep, libdl]),
  executable('replay', 'programs/replay.c', c_args: as_written, dependencies: sumac_dep),
  # Bound at start-up, since lazy binding saves every vector register on the stack.
  executable('tight-spots', 'programs/tight_spots.c', c_args: as_written, link_args: '-Wl,-z,now',
    dependencies: [sumac_dep, threads]),
  executable('throwing', 'programs/throwing.cpp', cpp_args: as_written,
    dependencies: [sumac_dep, threads]),
  executable('throwing-static-runtime', 'programs/throwing.cpp', cpp_args: as_written,
    link_args: ['-static-libstdc++', '-static-libgcc'], dependencies: [sumac_dep, threads]),
  executable('macros-plain', 'programs/macros.cpp', cpp_args: as_written, dependencies: sumac_dep),
  executable('macros-stripped', 'programs/macros.cpp', cpp_args: '-DSUMAC_DEBUG_GUARD',
    link_args: '-s', dependencies: sumac_dep),
  executable('macros-disabled', 'programs/macros.cpp',
    cpp_args: ['-DSUMAC_DEBUG_GUARD', '-DSUMAC_DISABLE'], include_directories: public_headers),
  get_variable('textures_example', []),
]

foreach name : ['breaks', 'checks', 'event_log', 'example', 'levels', 'macros', 'throwing',
  'tight_spots']
  test(name, pytest, args: pytest_args + files('test_@0@.py'.format(name)),
    env: test_env, depends: [track_programs, stack_programs, sumac_command], suite: 'track', timeout: 120)
endforeach
