# What the tests of the OS layer and the heap share with the fault, soak and fuzz programs.
kit = static_library('test-kit', 'clock.c', 'death.c', 'model.c', 'other_thread.c', 'pattern.c',
  'script.c', include_directories: private_headers)
kit_dep = declare_dependency(link_with: kit, include_directories: include_directories('..'),
  dependencies: threads)
test_clock_dep = declare_dependency(link_args: '-Wl,--wrap=vdso_read_clock')
counted_threads_dep = declare_dependency(sources: files('counted_threads.c'),
  link_args: '-Wl,--wrap=pthread_create')
# It has libsumac's soname, so a program that links that takes this one if it is preloaded.
wrappable_sumac = shared_module('sumac.wrappable', 'kernel_through_libc.c',
  link_whole: shared_parts,
  link_args: ['-Wl,--wrap=os_call_kernel,-z,now,-soname,libsumac.so.0'] + old_glibc_link_args,
  dependencies: [threads, libdl], build_by_default: false)

plain_runner = static_library('plain-runner', 'plain_runner.c', dependencies: criterion)
if get_option('b_sanitize') == 'thread'
  criterion = declare_dependency(link_whole: plain_runner, dependencies: criterion)
endif
