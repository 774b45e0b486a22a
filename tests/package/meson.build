# The quick form, on an install of this build. The script `full` tests every way of installing.
is_complete = command_found and get_option('engine') and get_option('shims')
if not is_complete or get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

test('install', pytest,
  args: pytest_args + meson.current_source_dir(),
  env: test_env,
  depends: [libsumac, libsumac_archive, libsumac_engine, libsumac_engine_archive, sumac_command],
  suite: 'package',
  timeout: 300)
