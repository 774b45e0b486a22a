engine_sources += files('allocator.c', 'checks.c', 'chunk.c', 'end_frame.c', 'frame.c', 'heap.c',
  'pile.c', 'solver.c', 'stack.c', 'system.c', 'temp.c', 'thread.c')
