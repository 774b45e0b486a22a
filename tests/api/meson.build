test('pressure',
  executable('test-pressure', 'test_pressure.c', dependencies: [core_dep, criterion]),
  suite: ['api', 'unit'])
