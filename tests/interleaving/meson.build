# The explorer stands in for a sanitizer's runtime, so it cannot be built beside one.
if get_option('b_sanitize') != 'none' or get_option('b_lto') or cc.sizeof('void *') < 8
  subdir_done()
endif

explored_sources = base_sources + os_sources + config_sources + heap_sources

# Without built-ins and fortified forms, every copy is a call that can be seen.
observable = ['-fno-builtin', '-U_FORTIFY_SOURCE', '-fno-strict-aliasing']
explored = static_library('explored', explored_sources, 'scenarios.c',
  c_args: observable + ['-fsanitize=thread', '-O1',
    '-D_Thread_local=__attribute__((section("thread_locals")))'],
  include_directories: private_headers)

# At a fixed address, so that a report's addresses are the file's.
explorer_link_args = ['-no-pie']
foreach name : ['memcpy', 'memmove', 'memset', 'mmap64', 'munmap', 'os_call_kernel',
  'vdso_read_clock', 'pthread_key_create', 'pthread_setspecific', 'os_lock_contended',
  'os_lock_spin', 'os_fatal']
  explorer_link_args += '-Wl,--wrap=' + name
endforeach
interleave = executable('interleave', 'explorer.c', 'hooks.c', 'journal.c', 'system.c',
  c_args: observable, link_args: explorer_link_args, link_with: explored,
  include_directories: private_headers, dependencies: kit_dep)
test('interleaving', pytest, args: pytest_args + files('test_interleaving.py'), env: test_env,
  depends: interleave, suite: 'interleaving', timeout: 300)
