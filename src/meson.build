# The layers, lowest first. Each sets LAYER_sources. packaging/cmake reads this list and those too,
# so keep each in the form `NAME = files('a.c', ...)`, and give CMake any flag that is added here.
core_sources = []
foreach layer : ['base', 'os', 'config', 'heap', 'stack', 'track', 'snapshot', 'control', 'api']
  subdir(layer)
  core_sources += get_variable(layer + '_sources')
endforeach
subdir('shim')

# The libraries load on glibc 2.31, where threads and dlopen have files of their own. A sanitizer
# must see the calls as they are written.
old_glibc_args = []
old_glibc_link_args = []
if get_option('b_sanitize') == 'none'
  old_glibc_args = ['-include', meson.current_source_dir() / 'os/old_glibc.h']
  old_glibc_link_args = ['-Wl,--push-state,--no-as-needed,-l:libpthread.so.0,-l:libdl.so.2,--pop-state']
endif

# Link-time optimisation would separate the old versions from their uses, and leave no code for
# make-archive to rename. The fast paths are inline without it.
no_lto = ['-fno-lto']

# -fno-builtin-*: the compiler must not turn our own calloc into a call to calloc.
# Unwind tables let bad_alloc, and the stack capture, pass through these frames.
core_args = ['-ftls-model=initial-exec', '-fno-plt', '-fasynchronous-unwind-tables',
  '-fno-strict-aliasing', '-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-realloc',
  '-fno-builtin-free']
core_args += cc.get_supported_arguments('-Wno-psabi') # about 64-bit atomics on 32-bit x86
core_args += old_glibc_args + no_lto
# Sumac steps aside for a game's sanitizer. In this build the sanitizer is there to check Sumac.
checks_itself = get_option('b_sanitize') != 'none' and not get_option('shims')
self_check_args = checks_itself and not meson.is_subproject() ? ['-DSUMAC_CHECKS_ITSELF'] : []
core_args += self_check_args
assertion_tier = {'off': 0, 'cheap': 1, 'all': 2}[get_option('assertions')]
# A debug build of a game that has Sumac as a subproject should not get a slow malloc.
is_unoptimised = get_option('optimization') in ['plain', '0', 'g']
optimised = meson.is_subproject() and is_unoptimised ? ['optimization=2'] : []
part = {
  'override_options': optimised,
  'cpp_args': no_lto,
  'c_args': core_args + '-DSUMAC_ASSERTIONS=@0@'.format(assertion_tier),
  'include_directories': private_headers,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}

# Everything but the shims.
core = static_library('sumac-core', core_sources, kwargs: part)

# What the command links, to read a game from outside. Apart from base and os, these files use
# nothing of this process's own heap or tracker: the link fails if one does.
outside_sources = files(
  'heap/inspect/walk.c', 'heap/local/classes.c',
  'track/blocks/crash_story.c', 'track/blocks/explanation.c', 'track/blocks/walk.c',
  'track/core/header/decode.c', 'track/view.c',
  'snapshot/builder.c', 'snapshot/scan.c', 'snapshot/scan/layout.c',
  'snapshot/scan/pointers.c', 'snapshot/scan/preview.c', 'snapshot/scan/reachability.c',
  'snapshot/scan/roots.c', 'snapshot/scan/runtime_blocks.c', 'snapshot/scan/thread_memory.c',
  'snapshot/outside.c', 'snapshot/tables.c', 'snapshot/writer.c',
)
outside_library = static_library('sumac-outside', outside_sources, build_by_default: false,
  objects: core.extract_objects(base_sources, os_sources), kwargs: part)

# The same as the core, with every assertion on. Unit tests link this, so that they can reach private names.
all_assertions = '-DSUMAC_ASSERTIONS=2'
checked_core = static_library('sumac-checked', core_sources, build_by_default: false,
  kwargs: part + {'c_args': core_args + all_assertions})
core_dep = declare_dependency(link_with: checked_core, compile_args: all_assertions,
  include_directories: private_headers, dependencies: [threads, libdl])

shared_parts = [core]
archive_parts = [core]
mapping_shim = [] # apart, so that tests can build a library whose own mappings go through libc
if get_option('shims')
  libc_shim = static_library('sumac-libc', libc_shim_sources, kwargs: part)
  mapping_shim = static_library('sumac-mappings', mapping_shim_sources,
    kwargs: part + {'c_args': part['c_args'] + '-U_FILE_OFFSET_BITS'})
  shared_parts += [libc_shim,
    static_library('sumac-cxx-shared', cxx_shim_sources + cxx_runtime_shared, kwargs: part),
    static_library('sumac-preload', preload_shim_sources, kwargs: part)]
  objects = []
  foreach library : [core, libc_shim, mapping_shim]
    objects += library.extract_all_objects(recursive: false)
  endforeach
  archive_parts = [static_library('sumac-all', objects: objects, kwargs: part),
    static_library('sumac-cxx', cxx_shim_sources + cxx_runtime_archive, kwargs: part)]
endif

libsumac = shared_library('sumac',
  link_whole: [shared_parts, mapping_shim],
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'] + old_glibc_link_args,
  dependencies: [threads, libdl],
  version: meson.project_version(),
  build_by_default: not only_static,
  install: not only_static)
sumac_dep = declare_dependency(link_with: libsumac, include_directories: public_headers)

binutils = []
foreach tool : ['ar', 'objcopy', 'readelf']
  binutils += find_program(run_command(cc.cmd_array(), '-print-prog-name=' + tool, check: true).stdout().strip())
endforeach
libsumac_archive = custom_target('libsumac.a',
  input: archive_parts,
  output: 'libsumac.a',
  command: [find_program('make-archive'), '@OUTPUT@', binutils, '@INPUT@', '--', cc.cmd_array(),
    get_option('c_link_args')],
  install: true,
  install_dir: get_option('libdir'))

# A program that links the archive exports Sumac's names, so that its plugins share its copy.
archive_link_args = ['-Wl,--export-dynamic-symbol=sumac_*']
sumac_archive_dep = declare_dependency(link_with: libsumac_archive, link_args: archive_link_args,
  include_directories: public_headers, dependencies: [threads, libdl])

# The first override also answers a dependency() that does not say whether it wants `static`.
static_choices = only_static ? [true] : [prefers_static, not prefers_static]
foreach static : static_choices
  meson.override_dependency('sumac', static ? sumac_archive_dep : sumac_dep, static: static)
endforeach

if not only_static
  pkgconfig.generate(libsumac,
    name: 'sumac',
    description: 'A malloc for games that can tell you what leaked',
    libraries_private: archive_link_args)
endif

if get_option('engine')
  subdir('engine')
endif
subdir('probes')
