test('heap',
  executable('test-heap', 'fixture.c', 'test_assertions.c', 'test_blocks.c', 'test_misuse.c',
    'test_forecast.c', 'test_holes.c', 'test_model.c', 'test_purge.c', 'test_spans.c', 'test_threads.c',
    dependencies: [kit_dep, core_dep, test_clock_dep, criterion]),
  suite: ['heap', 'unit'], timeout: 300)
