# Whatever the build's own settings, these are optimised and have debug information.
as_shipped = {'override_options': ['optimization=2', 'debug=true', 'b_lto=false']}
report_programs = [
  executable('cycles', 'programs/cycles.cpp', dependencies: sumac_dep, kwargs: as_shipped),
  executable('lines', 'programs/lines.cpp', dependencies: [sumac_dep, libdl], kwargs: as_shipped),
  shared_module('plugin', 'programs/plugin.c', name_prefix: '', kwargs: as_shipped),
  shared_module('planted', 'programs/planted.c', name_prefix: '', dependencies: libdl,
    kwargs: as_shipped),
]
# For scale.py.
executable('crowd', 'programs/crowd.c', dependencies: sumac_dep, build_by_default: false,
  override_options: ['optimization=1', 'debug=true'])

foreach name, parts : {
  'report': ['bad_input', 'formats', 'game', 'leaks', 'ranking', 'suppressions'],
  'symbols': ['symbols'],
  'report page': ['page'],
}
  scripts = []
  foreach file : parts
    scripts += files('test_@0@.py'.format(file))
  endforeach
  test(name, pytest, args: pytest_args + scripts, env: test_env, suite: 'report', timeout: 120,
    depends: [sumac_command, libsumac_archive, report_programs])
endforeach
