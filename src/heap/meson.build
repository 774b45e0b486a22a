heap_sources = files(
  'heap.c', 'housekeeping.c', 'trim.c',
  'backend/address_map.c', 'backend/free_spans.c', 'backend/huge_pages.c', 'backend/metadata.c',
  'backend/page.c', 'backend/purge.c', 'backend/spans.c',
  'inspect/validate.c', 'inspect/walk.c',
  'local/bins.c', 'local/classes.c', 'local/misuse.c', 'local/remote.c', 'local/slab.c',
  'local/span_cache.c', 'local/supply.c', 'local/thread_heap.c',
)
