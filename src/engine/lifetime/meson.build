engine_sources += files('support.c', 'ref/ledger.c', 'ref/pool.c', 'ref/ref.c', 'assets/bundle.c',
  'assets/cache.c', 'assets/finish.c', 'assets/graph.c', 'assets/index.c', 'assets/load.c',
  'assets/query.c', 'assets/readers.c', 'assets/request.c', 'assets/take.c', 'assets/unused.c',
  'gc/access.c', 'gc/chain.c', 'gc/class.c', 'gc/collector.c', 'gc/crew.c', 'gc/disposal.c',
  'gc/mark.c', 'gc/marker.c', 'gc/object.c', 'gc/sweep.c', 'gc/table.c')
