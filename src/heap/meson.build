heap_sources = files(
  'copy.c', 'heap.c', 'housekeeping.c', 'trim.c',
  'backend/address_map.c', 'backend/age.c', 'backend/arena.c', 'backend/free_spans.c',
  'backend/huge_pages.c', 'backend/page.c', 'backend/prefault.c', 'backend/purge.c',
  'backend/spans.c',
  'inspect/validate.c', 'inspect/walk.c',
  'local/bins.c', 'local/classes.c', 'local/supply/density.c', 'local/misuse.c', 'local/supply/reclaim.c',
  'local/remote.c', 'local/slab.c', 'local/supply/span_cache.c', 'local/steal.c', 'local/supply/supply.c',
  'local/thread_heap.c',
)
