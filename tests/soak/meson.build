soak_plugin = shared_module('soak-plugin', 'plugin.c', name_prefix: '')
# Sumac is linked in as the real malloc, with its assertions on and its validator within reach.
soak_malloc = static_library('soak-malloc', get_option('shims') ? libc_shim_sources : [],
  objects: checked_core.extract_all_objects(recursive: false), kwargs: part)
soak = executable('soak', 'tasks.c', 'worker.c', 'main.c',
  link_whole: soak_malloc, include_directories: private_headers,
  dependencies: [kit_dep, libdl, get_option('shims') ? [] : counted_threads_dep])

soak_size = get_option('b_sanitize') == 'none' ? ['64', '2000000'] : ['8', '200000']
foreach name, options : {'soak': '', 'soak with no background thread': 'background=0,',
  'soak while tracking': 'track=1,'}
  test(name, soak, args: [soak_plugin] + soak_size,
    env: {'SUMAC_OPTIONS': options + 'purge_delay=10ms'},
    workdir: meson.current_build_dir(), suite: ['soak', 'unit'], timeout: 300)
endforeach
test('soak while the level changes', soak, args: [soak_plugin] + soak_size + 'switch',
  env: {'SUMAC_OPTIONS': 'purge_delay=10ms,sample_interval=8K,sample_guards=16'},
  workdir: meson.current_build_dir(), suite: ['soak', 'unit'], timeout: 300)

if get_option('shims')
  test('stress-ng', pytest, args: pytest_args + files('test_stress_ng.py'), env: test_env,
    depends: libsumac, suite: 'soak', timeout: 300)
endif
