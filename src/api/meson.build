api_sources = files(
  'background.c', 'calls.c', 'crash.c', 'debugger.c', 'exit.c', 'foreign.c', 'fork.c', 'mode.c',
  'pressure.c', 'runtime_callers.c',
  'public/annotate.c', 'public/extend.c', 'public/heap.c', 'public/heaps.c', 'public/hunt.c',
  'public/probe.c',
)
