base_sources = files('array.c', 'bitmap.c', 'pool.c', 'text.c', 'tree.c')
