# Each half adds its files to engine_sources.
engine_sources = []
subdir('memory')
subdir('lifetime')

# src/ is not on the include path: the engine knows libsumac only by its public headers.
# -fexceptions: the game's callbacks may throw, or be cancelled, through these frames.
libsumac_engine = both_libraries('sumac-engine', engine_sources,
  c_args: ['-ftls-model=initial-exec', '-fno-plt', '-fexceptions'],
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,-Bsymbolic-functions'],
  dependencies: [sumac_dep, threads],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true)
engine_dep = declare_dependency(link_with: libsumac_engine, dependencies: [sumac_dep, threads])
meson.override_dependency('sumac-engine', engine_dep)

pkgconfig.generate(libsumac_engine,
  name: 'sumac-engine',
  description: 'Scratch memory, references, assets and a collector for games that use Sumac',
  requires: 'sumac')
