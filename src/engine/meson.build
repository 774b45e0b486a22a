# Each half adds its files to engine_sources.
engine_sources = []
subdir('memory')
subdir('lifetime')

# src/ is not on the include path: the engine knows libsumac only by its public headers.
# -fexceptions: the game's callbacks may throw, or be cancelled, through these frames.
engine = static_library('sumac-engine-core', engine_sources,
  c_args: ['-ftls-model=initial-exec', '-fno-plt', '-fexceptions'] + old_glibc_args,
  include_directories: public_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true)

libsumac_engine = shared_library('sumac-engine',
  link_whole: engine,
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,-Bsymbolic-functions'] + old_glibc_link_args,
  dependencies: [sumac_dep, threads],
  version: meson.project_version(),
  install_rpath: '$ORIGIN',
  install: true)
libsumac_engine_archive = custom_target('libsumac-engine.a',
  input: engine,
  output: 'libsumac-engine.a',
  command: [find_program('../make-archive'), '@OUTPUT@', binutils, '@INPUT@', '--', cc.cmd_array(),
    get_option('c_link_args')],
  install: true,
  install_dir: get_option('libdir'))
engine_dep = declare_dependency(link_with: libsumac_engine, dependencies: [sumac_dep, threads])
meson.override_dependency('sumac-engine', engine_dep)

pkgconfig.generate(libsumac_engine,
  name: 'sumac-engine',
  description: 'Scratch memory, references, assets and a collector for games that use Sumac',
  requires: 'sumac')
