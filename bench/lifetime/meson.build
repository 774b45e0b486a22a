lifetime_benchmarks = {
  'references': executable('references', 'references.cpp', dependencies: engine_dep),
  'scaling': executable('scaling', 'scaling.c', dependencies: engine_dep),
}
boehm = dependency('bdw-gc', version: '>=8.2', required: get_option('bench'))
if boehm.found()
  lifetime_benchmarks += {
    'collection': executable('collection', 'collection.c', dependencies: [engine_dep, boehm]),
  }
endif
foreach name, program : lifetime_benchmarks
  benchmark(name, program, suite: 'lifetime', timeout: 300)
endforeach
