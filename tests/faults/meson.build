wraps = []
foreach name : ['os_call_kernel', 'pthread_attr_init', 'pwrite64']
  wraps += '-Wl,--wrap=' + name
endforeach
fault_scenario = executable('fault-scenario', 'saboteur.c', 'scenario.c',
  link_args: wraps, dependencies: [kit_dep, core_dep, test_clock_dep, counted_threads_dep])
test('faults', pytest, args: pytest_args + files('test_faults.py'), env: test_env,
  depends: fault_scenario, suite: 'faults', timeout: 300, priority: 1)
