libc_shim_sources = files('allocation.c', 'process.c', 'signals.c', 'statistics.c', 'threads.c',
  'waits.c')
mapping_shim_sources = files('mappings.c')
cxx_shim_sources = files('operators.c')
cxx_runtime_shared = files('cxx_runtime/shared.c')
cxx_runtime_archive = files('cxx_runtime/archive.cpp')
preload_shim_sources = files('asan_options.c')
