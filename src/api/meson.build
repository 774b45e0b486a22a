api_sources = files(
  'background.c', 'calls.c', 'crash.c', 'debugger.c', 'exit.c', 'exit/utilities.c',
  'fast_heaps.c', 'foreign.c', 'fork.c', 'mode.c', 'pressure.c',
  'public/annotate.c', 'public/extend.c', 'public/files.c', 'public/heap.c', 'public/hunt.c',
  'public/probe.c',
)
