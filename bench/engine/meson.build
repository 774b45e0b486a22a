engine_benchmarks = {
  'references': executable('references', 'references.cpp', dependencies: engine_dep),
  'scaling': executable('scaling', 'scaling.c', dependencies: engine_dep),
}
boehm = dependency('bdw-gc', version: '>=8.2', required: get_option('bench'))
if boehm.found()
  engine_benchmarks += {
    'collection': executable('collection', 'collection.c', dependencies: [engine_dep, boehm]),
  }
endif
foreach name, program : engine_benchmarks
  benchmark(name, program, suite: 'engine', timeout: 300)
endforeach

# jemalloc is preloaded, so that malloc is its own while the engine still sits on Sumac's heap.
benchmark('scratch', executable('scratch', 'scratch.cpp', dependencies: [engine_dep, libdl]),
  env: {'LD_PRELOAD': 'libjemalloc.so.2'},
  suite: 'engine',
  timeout: 120)
