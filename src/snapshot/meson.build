snapshot_sources = files(
  'command.c', 'plain_dump.c', 'profile.c', 'save.c', 'scan.c', 'snapshot.c',
  'symbolizer.c', 'tables.c', 'writer.c',
  'doomed_heap/dangling.c', 'doomed_heap/warning.c',
  'scan/layout.c', 'scan/mapped.c', 'scan/pointers.c', 'scan/preview.c', 'scan/reachability.c',
  'scan/prune.c', 'scan/resident.c', 'scan/roots.c',
  'scan/runtime_blocks.c', 'scan/withheld.c',
)
