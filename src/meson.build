# Each layer adds its files to core_sources.
core_sources = []
subdir('os')
subdir('heap')
subdir('stack')
subdir('track')
subdir('track/export')
subdir('api')

# -fno-builtin-*: the compiler must not turn our own calloc into a call to calloc.
# -fexceptions: bad_alloc and thread cancellation pass through these frames.
core_args = ['-ftls-model=initial-exec', '-fno-plt', '-fexceptions', '-fno-strict-aliasing',
  '-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-realloc', '-fno-builtin-free']

# Everything but the shims. Unit tests link this, so that they can reach private names.
core = static_library('sumac-core', core_sources,
  c_args: core_args,
  include_directories: private_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true)
core_dep = declare_dependency(link_with: core, include_directories: private_headers,
  dependencies: [threads, libdl])

libsumac = shared_library('sumac',
  link_whole: core,
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'],
  dependencies: [threads, libdl],
  version: meson.project_version(),
  install: true)
sumac_dep = declare_dependency(link_with: libsumac, include_directories: public_headers)

if get_option('engine')
  subdir('engine')
endif
