# Whatever the build's own settings, these are optimised and have debug information.
as_shipped = {'override_options': ['optimization=2', 'debug=true', 'b_lto=false']}
mock_driver = shared_library('mock_dri', 'programs/driver.c', name_prefix: '')
# Unoptimised, so that each lambda is a function of its own.
growth = {'link_with': mock_driver, 'dependencies': [sumac_dep, threads],
  'override_options': ['optimization=0', 'debug=true', 'b_lto=false']}
report_programs = [
  executable('growth', 'programs/growth.cpp', kwargs: growth),
  executable('growth-changed', 'programs/growth.cpp', cpp_args: '-DCHANGED', kwargs: growth),
  executable('crowd', 'programs/crowd.c', kwargs: growth),
  executable('fixes', 'programs/fixes.c', c_args: '-fno-builtin', kwargs: growth),
  executable('cycles', 'programs/cycles.cpp', dependencies: sumac_dep, kwargs: as_shipped),
  executable('session', 'programs/session.c', dependencies: [sumac_dep, threads],
    kwargs: as_shipped),
  executable('session-changed', 'programs/session.c', c_args: '-DCHANGED',
    dependencies: [sumac_dep, threads], kwargs: as_shipped),
  executable('culprits', 'programs/culprits.cpp', dependencies: sumac_dep, kwargs: as_shipped),
  executable('owners', 'programs/owners.cpp', dependencies: sumac_dep, kwargs: as_shipped),
  executable('everything', 'programs/everything.c', dependencies: sumac_dep, kwargs: as_shipped),
  executable('arenas', 'programs/arenas.c', include_directories: '..', dependencies: sumac_dep,
    kwargs: as_shipped),
  executable('lines', 'programs/lines.cpp', dependencies: [sumac_dep, libdl], kwargs: as_shipped),
  shared_module('plugin', 'programs/plugin.c', name_prefix: '', kwargs: as_shipped),
  shared_module('planted', 'programs/planted.c', name_prefix: '', dependencies: libdl,
    kwargs: as_shipped),
]
server = executable('server', 'programs/server.c', c_args: '-fno-builtin', link_args: '-Wl,-z,now',
  dependencies: [sumac_dep, threads], kwargs: as_shipped)
rounds = executable('rounds', 'programs/rounds.c', kwargs: as_shipped)
no_xstate = shared_module('no_xstate', 'programs/no_xstate.c', name_prefix: '', dependencies: libdl,
  override_options: 'b_sanitize=none')
# For report/scale.py.
executable('many_stacks', 'programs/many_stacks.c', dependencies: sumac_dep,
  build_by_default: false, override_options: ['optimization=1', 'debug=true'])

foreach folder : ['launch', 'client', 'hunt', 'outside']
  test(folder, pytest, args: pytest_args + [meson.current_source_dir() / folder], env: test_env,
    depends: [puppet, tidy_game, server, rounds, no_xstate, crashes, scan_programs, sumac_command],
    suite: 'command', timeout: 300)
endforeach
foreach folder : ['symbols', 'reader', 'report']
  test(folder, pytest, args: pytest_args + [meson.current_source_dir() / folder], env: test_env,
    depends: [sumac_command, libsumac_archive, puppet, report_programs],
    suite: 'command', timeout: 240, priority: folder == 'report' ? 2 : 0)
endforeach

print_types = executable('print_types', 'types/print_types.c', dependencies: report_dep,
  include_directories: command_headers)
test('types', pytest, args: pytest_args + [meson.current_source_dir() / 'types'], env: test_env,
  depends: [sumac_command, print_types], suite: 'command', timeout: 240)
