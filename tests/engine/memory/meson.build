untracked = {'SUMAC_OPTIONS': 'purge_delay=500'}
tracked = {'SUMAC_OPTIONS': 'purge_delay=500,track=1,control=0'}

router_programs = {
  'router': executable('router-test', 'allocator_test.c', 'scratch_test.c', 'system_test.c',
    dependencies: [engine_dep, criterion, libdl]),
  'exhaustion': executable('exhaustion-test', 'exhaustion_test.c',
    dependencies: [engine_dep, criterion]),
  'c++': executable('cpp-test', 'cpp_test.cpp', dependencies: engine_dep),
}
foreach name, program : router_programs
  test(name, program, env: untracked, suite: ['router', 'unit'], timeout: 300)
  test(name + ' while tracking', program, env: tracked, suite: ['router', 'unit'], timeout: 300)
endforeach

test('tracking', executable('tracking-test', 'tracking_test.c',
  dependencies: [engine_dep, criterion]), suite: ['router', 'unit'], timeout: 300)

misuse_programs = [executable('misuse', 'misuse.c', dependencies: engine_dep)]
asan = '-fsanitize=address'
if get_option('b_sanitize') != 'thread' and cc.links('int main(void) {}', args: asan)
  misuse_programs += executable('misuse-asan', 'misuse.c',
    c_args: asan, link_args: asan, dependencies: engine_dep)
endif

test('programs', pytest,
  args: pytest_args + files('test_engine_programs.py'),
  env: test_env + {'CXX': ' '.join(meson.get_compiler('cpp').cmd_array())},
  depends: [misuse_programs, router_programs['c++'], get_variable('hooks_example', [])],
  suite: 'router',
  timeout: 300)
