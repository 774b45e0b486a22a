# The other tests here are for tools/test-ports.
if get_option('b_sanitize') == 'none'
  test('symbol-versions', pytest, args: pytest_args + files('test_symbol_versions.py'),
    env: test_env, depends: [libsumac, probes, get_variable('libsumac_engine', [])], suite: 'ports')
endif

leaky = executable('leaky', 'leaky.c', c_args: '-fno-builtin', dependencies: threads,
  override_options: ['debug=true'], build_by_default: false)
port_levels = executable('levels', 'levels.c', c_args: '-fno-builtin', include_directories: '..',
  dependencies: [sumac_dep, threads], build_by_default: false)
textures = []
port_crashes = executable('crashes', '../api/crashes.c', include_directories: '..',
  dependencies: threads, c_args: '-fno-builtin', override_options: ['optimization=0', 'debug=true'],
  build_by_default: false)
port_handlers = executable('handlers', '../api/handlers.cpp', dependencies: [threads, libdl],
  cpp_args: '-fnon-call-exceptions', override_options: ['optimization=0'], build_by_default: false)
if 'gl' in probe_sources
  mock_gl = shared_library('mock-gl', 'mock_gl.c', include_directories: '..', dependencies: libdl,
    build_by_default: false)
  textures = executable('textures', 'textures.c', include_directories: '..', link_with: mock_gl,
    dependencies: libdl, override_options: ['debug=true'], build_by_default: false)
endif
alias_target('port-programs',
  [leaky, port_crashes, port_handlers, port_levels, textures, libsumac, probes, proxy]
  + (get_option('engine') ? [libsumac_engine] : []))
