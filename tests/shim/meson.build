# The compiler must not drop or fold the calls that are being tested.
case_settings = {
  'c_args': ['-fno-builtin'],
  'cpp_args': ['-fno-builtin', '-fsized-deallocation'],
  'include_directories': [public_headers, include_directories('cases')],
  'dependencies': [threads, libdl],
}
case_support = static_library('case', 'cases/case.c', kwargs: case_settings)

if not get_option('shims')
  test('no-shims', executable('no-shims', 'programs/no_shims.c', include_directories: 'cases',
    link_with: case_support, dependencies: sumac_dep), suite: ['shim', 'unit'])
  subdir_done()
endif

case_main = static_library('case-main', 'cases/main.c', kwargs: case_settings)
shim_programs = [
  libsumac,
  shared_module('plugin', 'programs/plugin.c', kwargs: case_settings),
  shared_module('plugin-cxx', 'programs/plugin_cxx.cpp', link_with: case_support,
    kwargs: case_settings),
  shared_module('plugin-static-cxx', 'programs/plugin_cxx.cpp', link_with: case_support,
    link_args: '-static-libstdc++', kwargs: case_settings),
  shared_module('plugin-tls', 'programs/plugin_tls.c', override_options: ['optimization=2'],
    c_args: cc.get_supported_arguments('-mtls-dialect=gnu2')),
  shared_module('overlay', 'neighbours/overlay.c', dependencies: libdl),
  shared_module('own-c11', 'neighbours/own_c11.c', dependencies: [threads, libdl]),
  shared_module('recorder', 'neighbours/recorder.c', kwargs: case_settings),
  shared_module('signaller', 'neighbours/signaller.c', dependencies: libdl),
  executable('host', 'neighbours/host.c', link_args: '-Wl,-z,lazy', kwargs: case_settings),
  shared_module('witness', '../../bench/probes/witness.c', dependencies: libdl),
]

# Each program is compiled once and linked in several ways, as PROGRAM-LINKAGE.
linkages = {
  'plain': {},
  'fixed': {'link_args': ['-no-pie']},
  'shared': {'dependencies': [sumac_dep]},
  'archive': {'dependencies': [sumac_archive_dep]},
  'plain-static-cxx': {'link_args': ['-static-libstdc++']},
  'archive-static-cxx': {'dependencies': [sumac_archive_dep], 'link_args': ['-static-libstdc++']},
}
c_linkages = ['plain', 'shared', 'archive']
cxx_linkages = c_linkages + ['fixed', 'plain-static-cxx', 'archive-static-cxx']
foreach name, program : {
  'c': [c_linkages, files('cases/calls.c', 'cases/limits.c', 'cases/plugins.c', 'cases/processes.c',
    'cases/stacks.c', 'cases/statistics.c', 'cases/threads.c')],
  'kernel': [['plain'], files('cases/background.c', 'cases/huge_pages.c', 'cases/placement.c',
    'cases/residency.c', 'cases/sandboxes.c', 'cases/waits.c')],
  'operators': [cxx_linkages, files('cases/operators.cpp')],
  'own-operators': [cxx_linkages, files('cases/own_operators.cpp')],
  'own-malloc': [['plain', 'fixed', 'shared'], files('cases/own_malloc.cpp')],
}
  cases = static_library(name, program[1], kwargs: case_settings)
  foreach linkage : program[0]
    shim_programs += executable(name + '-' + linkage,
      link_whole: [cases, case_main, case_support],
      link_args: linkages[linkage].get('link_args', []),
      dependencies: linkages[linkage].get('dependencies', []) + [threads, libdl])
  endforeach
endforeach
foreach linkage : c_linkages
  shim_programs += executable('through-libc-' + linkage, 'programs/through_libc.c',
    dependencies: linkages[linkage].get('dependencies', []) + [libdl])
endforeach

# Games that use heaps. Each variant gives the runtime's code other names, or puts it elsewhere.
heap_programs = [shared_module('heaps-tls', 'heaps/tls.c')]
foreach name : ['game_keeper', 'EGL_keeper']
  heap_programs += shared_module(name, 'heaps/keeper.cpp', kwargs: case_settings)
endforeach
static_cxx = ['-static-libstdc++', '-static-libgcc']
foreach build : [
  [['-O2'], {'shared': [], 'static-cxx': static_cxx, 'archive': static_cxx,
    'stripped': static_cxx + '-s'}],
  [['-O0', '-std=c++20', '-U_FORTIFY_SOURCE'], {'unoptimised': []}],
  [['-O2', '-DOWN_NEW'], {'own-new': []}],
]
  cases = static_library('set-heap-' + build[1].keys()[0], 'heaps/set_heap.cpp',
    kwargs: case_settings + {'cpp_args': case_settings['cpp_args'] + build[0]})
  foreach variant, link_args : build[1]
    # The cases come first, since the code just before a stripped runtime counts as a part of it.
    heap_programs += executable('set-heap-' + variant,
      link_whole: [cases, case_main, case_support], link_args: link_args,
      dependencies: [variant == 'archive' ? sumac_archive_dep : sumac_dep, threads, libdl])
  endforeach
endforeach
heap_programs += executable('set-heap-stripped-no-exceptions', 'heaps/no_exceptions.cpp',
  link_whole: [case_main, case_support], link_args: static_cxx + '-s',
  kwargs: case_settings + {'cpp_args': '-fno-exceptions', 'dependencies': [sumac_dep, threads, libdl]})
heap_programs += executable('stale-pointers', 'heaps/stale.cpp',
  link_whole: [case_main, case_support], override_options: ['optimization=0', 'debug=true'],
  kwargs: case_settings + {'dependencies': [sumac_dep, threads, libdl]})
alias_target('heap-programs', heap_programs)
shim_programs += heap_programs
alias_target('shim-programs', shim_programs)

foreach name : ['cases', 'kernel', 'linking', 'neighbours', 'programs', 'games', 'heaps']
  test(name, pytest, args: pytest_args + files('test_@0@.py'.format(name)), env: test_env,
    depends: [shim_programs, get_variable('wrappable_sumac', []), get_variable('sumac_command', [])],
    suite: 'shim', timeout: 300, priority: 1)
endforeach
