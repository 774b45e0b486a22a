project('sumac', 'c', 'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'cpp_std=gnu++17', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
pkgconfig = import('pkgconfig')
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)

add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DSUMAC_BUILD_VERSION="@0@"'.format(meson.project_version()), language: ['c', 'cpp'])
add_project_arguments('-Wshadow', '-Wstrict-prototypes', language: 'c')
if cc.get_id() == 'gcc' and cc.version().version_compare('<11')
  # It gives this warning for a designated initialiser that ends in a compound literal.
  add_project_arguments('-Wno-missing-field-initializers', language: 'c')
endif

# default_library decides what dependency('sumac') gives a game that has Sumac as a subproject.
# If that is the archive, the shared libraries are left out, and so are the command and the probes,
# which preload them. Enabling the command or the probes brings the shared libraries back.
prefers_static = meson.is_subproject() and get_option('default_library') == 'static'
only_static = prefers_static and not (get_option('command').enabled() or get_option('probes').enabled())

public_headers = include_directories('include')
private_headers = include_directories('include', 'src')
install_subdir('include/sumac', install_dir: get_option('includedir'))

major_version = meson.project_version().split('.')[0]
probes_folder = 'sumac' + major_version # in libdir

subdir('src')
subdir('tools/proxy')
subdir('tools/sumac')
subdir('packaging')
if get_option('examples').disable_auto_if(meson.is_subproject()).allowed()
  subdir('examples')
endif
if get_option('bench').disable_auto_if(meson.is_subproject()).allowed()
  subdir('bench')
endif
criterion = dependency('criterion', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if criterion.found()
  subdir('tests')
elif get_option('port_tests')
  pytest = disabler() # tools/test-ports runs the tests itself
  pytest_args = []
  test_env = {}
  subdir('tests/stack')
  subdir('tests/shim')
  subdir('tests/ports')
endif

# For games that name a variable, as in fallback: ['sumac', 'sumac_dep'].
if prefers_static
  sumac_dep = sumac_archive_dep
  if get_option('engine')
    engine_dep = engine_archive_dep
  endif
endif
