snapshot_sources = files(
  'builder.c', 'command.c', 'own.c', 'perf_map.c', 'plain_dump.c', 'script_objects.c',
  'profile.c', 'root.c', 'save.c', 'scan.c',
  'snapshot.c', 'symbolizer.c', 'tables.c', 'writer.c',
  'doomed_heap/dangling.c', 'doomed_heap/warning.c',
  'scan/graph.c', 'scan/layout.c', 'scan/mapped.c', 'scan/pointers.c', 'scan/preview.c',
  'scan/reachability.c', 'scan/resident.c', 'scan/roots.c', 'scan/runtime_blocks.c',
  'scan/thread_memory.c', 'scan/withheld.c',
)
