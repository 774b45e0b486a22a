# None of these links Sumac: bench/run preloads each allocator in turn.
# The compiler must not drop or merge the calls that are being measured.
keep_calls = ['-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-realloc',
  '-fno-builtin-free', '-fno-builtin-aligned_alloc', '-fno-builtin-posix_memalign']

bench_programs = [
  executable('workload',
    files('workloads/cliffs.c', 'workloads/deep.c', 'workloads/frames.c', 'workloads/generated.c',
      'workloads/heaps.c', 'workloads/large.c', 'workloads/levels.c', 'workloads/main.c',
      'workloads/plan.c', 'workloads/replay.c', 'workloads/scaling.c', 'workloads/small.c',
      'workloads/stl.cpp', 'workloads/streaming.c', 'workloads/threads.c'),
    c_args: keep_calls,
    cpp_args: '-fsized-deallocation',
    dependencies: [threads, libdl]),
  executable('measure', 'probes/measure.c'),
  executable('tiny', 'probes/tiny.c', c_args: keep_calls),
  shared_module('record', 'probes/record.c', c_args: keep_calls, dependencies: threads),
  shared_module('witness', 'probes/witness.c', dependencies: libdl),
]
if command_found
  bench_programs += sumac_command
endif
alias_target('bench-programs', bench_programs, libsumac)

# For bench/owners. Unlike the rest, it links Sumac.
executable('shapes', 'programs/shapes.cpp', dependencies: sumac_dep, build_by_default: false,
  override_options: ['optimization=1', 'debug=true'])

if get_option('engine')
  subdir('engine')
endif
subdir('cores')
