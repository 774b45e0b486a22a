snapshot_sources = files(
  'builder.c', 'command.c', 'doomed_heap.c', 'own.c', 'perf_map.c', 'plain_dump.c', 'profile.c',
  'root.c', 'save.c', 'scan.c', 'script_objects.c', 'snapshot.c', 'symbolizer.c', 'tables.c',
  'writer.c',
  'scan/layout.c', 'scan/mapped.c', 'scan/pointers.c', 'scan/preview.c', 'scan/reachability.c',
  'scan/resident.c', 'scan/roots.c', 'scan/runtime_blocks.c', 'scan/thread_memory.c',
  'scan/withheld.c',
)
