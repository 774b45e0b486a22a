lifetime_programs = {
  'lifetime': executable('lifetime-test', 'ref_test.c', 'assets_test.c', 'assets_async_test.c',
    'assets_model_test.c', 'gc_test.c', 'gc_model_test.c', dependencies: [engine_dep, criterion]),
  'lifetime exhaustion': executable('exhaustion-test', 'exhaustion_test.c',
    dependencies: [engine_dep, criterion]),
  'lifetime c++': executable('cpp-test', 'cpp_test.cpp', dependencies: engine_dep),
}
foreach name, program : lifetime_programs
  test(name, program, suite: ['lifetime', 'unit'], timeout: 300)
  test(name + ' while tracking', program, env: {'SUMAC_OPTIONS': 'track=1,control=0'},
    suite: ['lifetime', 'unit'], timeout: 300)
endforeach

test('lifetime misuse', pytest,
  args: pytest_args + files('test_misuse.py'),
  env: test_env,
  depends: executable('misuse', 'misuse.c', c_args: '-fno-optimize-sibling-calls',
    dependencies: engine_dep),
  suite: 'lifetime',
  timeout: 300)

test('game', pytest,
  args: pytest_args + files('test_game.py'),
  env: test_env,
  depends: get_variable('ember', []),
  suite: 'lifetime',
  timeout: 600)
