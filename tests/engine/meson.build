# The tests look for these programs' lines in reports and dumps, whatever the build type.
with_lines = ['debug=true']

engine_unit_tests = {
  'memory': executable('test-memory',
    'memory/test_allocator.c', 'memory/test_frames.c', 'memory/test_scratch.c',
    'memory/test_system.c',
    dependencies: [engine_dep, criterion, libdl]),
  'memory exhaustion': executable('test-memory-exhaustion', 'memory/test_exhaustion.c',
    dependencies: [engine_dep, criterion]),
  'memory c++': executable('test-memory-cpp', 'memory/test_cpp.cpp',
    override_options: with_lines, dependencies: engine_dep),
  'lifetimes': executable('test-lifetimes', 'ref/test_ref.c', 'assets/test_async.c',
    'assets/test_cache.c', 'assets/test_model.c', 'gc/test_collector.c', 'gc/test_model.c',
    dependencies: [engine_dep, criterion]),
  'lifetimes exhaustion': executable('test-lifetimes-exhaustion', 'test_exhaustion.c',
    dependencies: [engine_dep, criterion]),
  'heaps c++': executable('test-heaps-cpp', 'test_heaps.cpp', include_directories: '..',
    dependencies: engine_dep),
  'references c++': executable('test-ref-cpp', 'ref/test_cpp.cpp', dependencies: engine_dep),
  'assets c++': executable('test-assets-cpp', 'assets/test_cpp.cpp', include_directories: '..',
    dependencies: engine_dep),
  'collector c++': executable('test-gc-cpp', 'gc/test_cpp.cpp', include_directories: '..',
    dependencies: engine_dep),
}
foreach name, program : engine_unit_tests
  foreach mode, options : {'': '', ' while tracking': ',track=1,control=0'}
    test(name + mode, program, env: {'SUMAC_OPTIONS': 'purge_delay=500' + options},
      suite: ['engine', 'unit'], timeout: 300)
  endforeach
endforeach

test('memory tracking', executable('test-memory-tracking', 'memory/test_tracking.c',
  dependencies: [engine_dep, criterion]), suite: ['engine', 'unit'], timeout: 300)

engine_tags = executable('test-memory-tags', 'memory/test_tags.c',
  dependencies: [engine_dep, criterion])
foreach level : ['off', 'sample', 'leaks', 'full']
  test('engine tags at ' + level, engine_tags, env: {'SUMAC_OPTIONS': 'control=0,track=' + level},
    suite: ['engine', 'unit'], timeout: 300)
endforeach

engine_programs = [
  executable('misuse', 'common/misuse.c', c_args: '-fno-optimize-sibling-calls',
    override_options: with_lines, dependencies: engine_dep),
  executable('memory-misuse', 'memory/misuse.c',
    override_options: with_lines, dependencies: engine_dep),
  engine_unit_tests['memory c++'],
  get_variable('hooks_example', []),
  get_variable('ember', []),
  command_found ? sumac_command : [],
]
asan = '-fsanitize=address'
if get_option('b_sanitize') != 'thread' and cc.links('int main(void) {}', args: asan)
  engine_programs += executable('memory-misuse-asan', 'memory/misuse.c',
    c_args: asan, link_args: asan, dependencies: engine_dep)
endif

foreach name, file : {'memory programs': 'memory/test_programs.py',
    'misuse': 'common/test_misuse.py', 'game': 'test_game.py'}
  test(name, pytest,
    args: pytest_args + files(file),
    env: test_env + {'CXX': ' '.join(meson.get_compiler('cpp').cmd_array())},
    depends: engine_programs,
    suite: 'engine',
    timeout: 600)
endforeach
