test('os',
  executable('test-os', 'test_lock.c', 'test_map.c', 'test_output.c', 'test_process.c',
    'test_thread_registry.c',
    dependencies: [kit_dep, core_dep, criterion]),
  suite: ['os', 'unit'])
