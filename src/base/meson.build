base_sources = files('array.c', 'bitmap.c', 'memory.c', 'pool.c', 'text.c', 'tree.c')
