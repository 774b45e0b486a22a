test('os',
  executable('test-os', 'test_map.c', '../config/test_options.c', '../config/test_selectors.c', '../base/test_tree.c', '../base/test_text.c', '../base/test_pool.c', '../base/test_bitmap.c', 'test_thread_registry.c', 'test_output.c', 'test_process.c',
    dependencies: [kit_dep, core_dep, criterion]),
  suite: ['os', 'unit'])
