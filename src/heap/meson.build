heap_sources = files(
  'heap.c', 'heaps.c', 'housekeeping.c', 'pass.c',
  'backend/address_map.c', 'backend/age.c', 'backend/arena.c', 'backend/free_spans.c',
  'backend/huge_pages.c', 'backend/page.c', 'backend/prefault.c', 'backend/purge.c',
  'backend/spans.c',
  'inspect/totals.c', 'inspect/validate.c', 'inspect/visit.c', 'inspect/walk.c',
  'local/bins.c', 'local/classes.c', 'local/clear.c', 'local/forecast.c', 'local/heap_table.c',
  'local/lodger.c', 'local/remote.c', 'local/slab.c', 'local/span_cache.c', 'local/steal.c',
  'local/supply.c', 'local/thread_heap.c',
)
