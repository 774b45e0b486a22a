# The compiler must not drop or fold the calls that are being tested.
case_settings = {
  'c_args': ['-fno-builtin'],
  'cpp_args': ['-fno-builtin', '-fsized-deallocation'],
  'include_directories': public_headers,
  'dependencies': [threads, libdl],
}
case_support = static_library('case', 'case.c', kwargs: case_settings)

if not get_option('shims')
  test('no-shims', executable('no-shims', 'no_shims.c', link_with: case_support,
    dependencies: sumac_dep), suite: ['compat', 'unit'])
  subdir_done()
endif

case_main = static_library('case-main', 'main.c', kwargs: case_settings)
compat_programs = [
  libsumac,
  shared_module('plugin', 'plugin.c', kwargs: case_settings),
  shared_module('plugin-cxx', 'plugin_cxx.cpp', link_with: case_support, kwargs: case_settings),
  shared_module('plugin-static-cxx', 'plugin_cxx.cpp', link_with: case_support,
    link_args: '-static-libstdc++', kwargs: case_settings),
  shared_module('witness', '../../bench/probes/witness.c', dependencies: libdl),
]

# Each program is compiled once and linked in each way, as PROGRAM-WAY.
ways = {
  'plain': {},
  'fixed': {'link_args': ['-no-pie']},
  'shared': {'dependencies': [sumac_dep]},
  'archive': {'dependencies': [sumac_archive_dep]},
  'plain-static-cxx': {'link_args': ['-static-libstdc++']},
  'archive-static-cxx': {'dependencies': [sumac_archive_dep], 'link_args': ['-static-libstdc++']},
}
c_ways = ['plain', 'shared', 'archive']
cxx_ways = c_ways + ['fixed', 'plain-static-cxx', 'archive-static-cxx']
foreach name, program : {
  'c': [c_ways, files('calls.c', 'limits.c', 'plugins.c', 'processes.c', 'stacks.c',
    'statistics.c', 'threads.c')],
  'operators': [cxx_ways, files('operators.cpp')],
  'own-operators': [cxx_ways, files('own_operators.cpp')],
  'own-malloc': [['plain', 'fixed', 'shared'], files('own_malloc.cpp')],
}
  cases = static_library(name, program[1], kwargs: case_settings)
  foreach way : program[0]
    compat_programs += executable(name + '-' + way,
      link_whole: [cases, case_main, case_support],
      link_args: ways[way].get('link_args', []),
      dependencies: ways[way].get('dependencies', []) + [threads, libdl])
  endforeach
endforeach
foreach way : c_ways
  compat_programs += executable('through-libc-' + way, 'through_libc.c',
    dependencies: ways[way].get('dependencies', []) + [libdl])
endforeach
alias_target('compat-programs', compat_programs)

foreach name : ['cases', 'linking', 'programs', 'games']
  test(name, pytest, args: pytest_args + files('test_@0@.py'.format(name)), env: test_env,
    depends: compat_programs, suite: 'compat', timeout: 300, priority: 1)
endforeach
