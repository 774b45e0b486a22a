# Unit tests are Criterion programs. Tests of whole programs are pytest files, run as
#   test(NAME, pytest, args: pytest_args + files('test_x.py'), env: test_env, suite: SUITE)
# A test that takes over 20 seconds has a priority, so that it does not run alone at the end.
pytest = find_program('pytest-3', 'pytest', required: get_option('tests'), disabler: true)
pytest_args = ['-q', '-p', 'no:cacheprovider']
test_env = {
  'SUMAC_BUILD': meson.project_build_root(),
  'PYTHONPATH': meson.current_source_dir(),
  'PYTHONDONTWRITEBYTECODE': '1',
}

subdir('kit')
subdir('base')
subdir('os')
subdir('config')
subdir('heap')
subdir('stack')
subdir('track')
subdir('api')
subdir('shim')
subdir('checkers')
subdir('bench')
if get_option('shims') and command_found
  subdir('puppet')
  subdir('snapshot')
  subdir('control')
  subdir('stopped')
  subdir('oracle')
  subdir('command')
  if probes.length() > 0
    subdir('probes')
    subdir('runtimes')
  endif
endif
subdir('package')
subdir('ports')
subdir('tools')
subdir('faults')
subdir('soak')
subdir('interleaving')
subdir('cores')
subdir('fuzz')
if get_option('engine')
  subdir('engine')
endif
