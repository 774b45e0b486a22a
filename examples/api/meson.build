# tests/package/test_docs.py checks that each program prints what its first comment says.
foreach source : [
  'assets.c', 'collector.c', 'collector_classes.cpp', 'heap_classes.cpp', 'heap_limit.c',
  'heap_slot.c', 'level_heap.c', 'low_memory.c', 'pipeline.cpp', 'references.c', 'scratch.c',
  'set_heap.c', 'tag_budget.c', 'typed_assets.cpp',
]
  executable(source.split('.')[0], source, dependencies: [engine_dep, threads],
    build_by_default: false)
endforeach
