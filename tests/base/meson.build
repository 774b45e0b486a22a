test('base',
  executable('test-base', 'test_bitmap.c', 'test_pool.c', 'test_text.c', 'test_tree.c',
    dependencies: [kit_dep, core_dep, criterion]),
  suite: ['base', 'unit'])
