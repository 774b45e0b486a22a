# The runtime stands in for a sanitizer's, so it cannot be built beside one.
if get_option('b_sanitize') != 'none' or get_option('b_lto') or cc.sizeof('void *') < 8
  subdir_done()
endif

# Without built-ins and fortified forms, every copy is a call that can be seen.
visible_copies = ['-fno-builtin', '-U_FORTIFY_SOURCE']
cores_allocator_args = visible_copies + '-fsanitize=thread'
if cc.get_id() == 'clang'
  # Otherwise it leaves out the hook of a read that comes just before a write.
  cores_allocator_args += ['-mllvm', '-tsan-instrument-read-before-write']
endif

# A shared library comes after the preloaded allocator and before libc. It therefore sees the
# threads that an allocator's own pthread_create makes by calling the next definition.
cores_runtime = shared_library('cores-runtime', 'hooks.c', 'lines.c', 'system.c', 'turns.c',
  c_args: visible_copies + ['-ftls-model=initial-exec', '-fno-semantic-interposition'],
  link_args: '-Wl,-Bsymbolic-functions',
  include_directories: '..', dependencies: [threads, libdl], build_by_default: false)
cores_simulate = executable('simulate', 'simulate.c', c_args: visible_copies,
  include_directories: '..', link_with: cores_runtime, dependencies: [threads, libdl],
  build_by_default: false)

cores_sumac = shared_module('sumac-instrumented', core_sources, libc_shim_sources,
  'sumac_through_libc.c',
  c_args: cores_allocator_args + ['-g', '-ftls-model=initial-exec', '-fno-strict-aliasing',
    '-DSUMAC_ASSERTIONS=0'] + cc.get_supported_arguments('-Wno-tsan'),
  link_args: '-Wl,--wrap=os_call_kernel,--wrap=vdso_read_clock,-z,now',
  include_directories: private_headers, gnu_symbol_visibility: 'hidden',
  dependencies: [threads, libdl], build_by_default: false)
alias_target('bench-cores', cores_simulate, cores_sumac)
