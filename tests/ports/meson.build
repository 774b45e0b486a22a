# The other tests here are for tools/test-ports.
if get_option('b_sanitize') == 'none'
  test('symbol-versions', pytest, args: pytest_args + files('test_symbol_versions.py'),
    env: test_env, depends: [libsumac, get_variable('libsumac_engine', [])], suite: 'ports')
endif

leaky = executable('leaky', 'leaky.c', c_args: '-fno-builtin', dependencies: threads,
  override_options: ['debug=true'], build_by_default: false)
alias_target('port-programs', [leaky, libsumac] + (get_option('engine') ? [libsumac_engine] : []))
