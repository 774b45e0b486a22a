engine_sources = files(
  'assets/cache.c', 'assets/graph.c', 'assets/index.c', 'assets/load.c', 'assets/query.c',
  'assets/readers.c', 'assets/request.c', 'assets/take.c', 'assets/unused.c', 'assets/update.c',
  'common/frame_stages.c', 'common/misuse.c', 'common/worker.c',
  'gc/access.c', 'gc/chain.c', 'gc/class.c', 'gc/collector.c', 'gc/mark.c', 'gc/marker.c',
  'gc/object.c', 'gc/sweep.c', 'gc/table.c',
  'memory/allocator.c', 'memory/bump_arena.c', 'memory/checks.c', 'memory/chunk.c',
  'memory/frame.c', 'memory/frame_pool.c', 'memory/frame_quarantine.c', 'memory/heap.c',
  'memory/solver.c', 'memory/stack.c', 'memory/stack_log.c', 'memory/system.c', 'memory/temp.c',
  'memory/thread.c',
  'ref/history.c', 'ref/pool.c', 'ref/ref.c',
)

# src/ is not on the include path: the engine knows libsumac only by its public headers.
# -fexceptions: the game's callbacks may throw, or be cancelled, through these frames.
engine = static_library('sumac-engine-core', engine_sources,
  c_args: ['-ftls-model=initial-exec', '-fno-plt', '-fexceptions'] + old_glibc_args + no_lto +
    self_check_args,
  override_options: optimised,
  include_directories: public_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true)

libsumac_engine = shared_library('sumac-engine',
  link_whole: engine,
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,-Bsymbolic-functions'] + old_glibc_link_args,
  dependencies: [sumac_dep, threads],
  version: meson.project_version(),
  install_rpath: '$ORIGIN',
  build_by_default: not only_static,
  install: not only_static)
libsumac_engine_archive = custom_target('libsumac-engine.a',
  input: engine,
  output: 'libsumac-engine.a',
  command: [find_program('../make-archive'), '@OUTPUT@', binutils, '@INPUT@', '--', cc.cmd_array(),
    get_option('c_link_args')],
  install: true,
  install_dir: get_option('libdir'))
engine_dep = declare_dependency(link_with: libsumac_engine, dependencies: [sumac_dep, threads],
  compile_args: '-DSUMAC_WITH_ENGINE')
engine_archive_dep = declare_dependency(link_with: libsumac_engine_archive,
  dependencies: sumac_archive_dep, compile_args: '-DSUMAC_WITH_ENGINE')
foreach static : static_choices
  meson.override_dependency('sumac-engine', static ? engine_archive_dep : engine_dep, static: static)
endforeach

if not only_static
  pkgconfig.generate(libsumac_engine,
    name: 'sumac-engine',
    description: 'Scratch memory, references, assets and a collector for games that use Sumac',
    extra_cflags: '-DSUMAC_WITH_ENGINE',
    requires: 'sumac')
endif
