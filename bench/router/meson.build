# jemalloc is preloaded, so that malloc is its own while the engine still sits on Sumac's heap.
benchmark('scratch', executable('scratch', 'scratch.cpp', dependencies: [engine_dep, libdl]),
  env: {'LD_PRELOAD': 'libjemalloc.so.2'},
  suite: 'router',
  timeout: 120)
