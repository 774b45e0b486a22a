# The explorer stands in for a sanitizer's runtime, so it cannot be built beside one.
if get_option('b_sanitize') != 'none' or get_option('b_lto') or cc.sizeof('void *') < 8
  subdir_done()
endif

# Without built-ins and fortified forms, every copy is a call that can be seen.
observable = ['-fno-builtin', '-U_FORTIFY_SOURCE', '-fno-strict-aliasing']
explored = static_library('explored', core_sources, 'levels.c', 'patience.c', 'scenarios.c',
  c_args: observable + ['-fsanitize=thread', '-O1',
    '-D_Thread_local=__attribute__((section("thread_locals")))',
    # The library is to start in each scenario's own process, at its first call.
    '-Dconstructor(priority)=unused', '-Ddestructor(priority)=unused'],
  include_directories: private_headers)
heap_objects = explored.extract_objects(base_sources + os_sources + config_sources + heap_sources,
  'patience.c', 'scenarios.c')
level_objects = explored.extract_objects(core_sources, 'levels.c', 'patience.c')

# At a fixed address, so that a report's addresses are the file's.
explorer_link_args = ['-no-pie']
foreach name : ['memcpy', 'memmove', 'memset', 'mmap64', 'munmap', 'os_call_kernel',
  'vdso_read_clock', 'pthread_key_create', 'pthread_setspecific', 'os_lock_contended',
  'os_lock_spin', 'os_lock_by', 'os_lock_unless_stalled',
  'os_fatal', 'pthread_mutex_lock', 'pthread_mutex_unlock']
  explorer_link_args += '-Wl,--wrap=' + name
endforeach
explorer = static_library('explorer', 'explorer.c', 'hooks.c', 'journal.c', 'system.c',
  c_args: observable, include_directories: private_headers, dependencies: kit_dep)
explorers = [
  executable('interleave', objects: heap_objects, link_whole: explorer,
    link_args: explorer_link_args, dependencies: kit_dep),
  executable('interleave-levels', 'no_stacks.c', objects: level_objects, link_whole: explorer,
    link_args: explorer_link_args + '-Wl,--wrap=stack_capture_from,--wrap=stack_start',
    include_directories: private_headers, dependencies: kit_dep),
]
test('interleaving', pytest, args: pytest_args + files('test_interleaving.py'), env: test_env,
  depends: explorers, suite: 'interleaving', timeout: 300, priority: 1)
