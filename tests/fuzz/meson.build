# The target NAME is NAME.c with these arguments to executable(). tools/fuzz describes the rest.
fuzz_targets = {}

fuzz_targets += {'eh_frame': {'dependencies': core_dep}}
fuzz_targets += {'options': {'dependencies': core_dep}}
fuzz_targets += {'heap': {'dependencies': [kit_dep, core_dep, test_clock_dep]}}
fuzz_targets += {'control': {'dependencies': core_dep}}
if command_found
  foreach name : ['snapshot', 'suppressions']
    fuzz_targets += {name: {'dependencies': report_dep, 'include_directories': command_headers}}
  endforeach
  fuzz_reports = static_library('fuzz-reports', 'snapshot.c', kwargs: fuzz_targets['snapshot'],
    c_args: '-DLLVMFuzzerTestOneInput=fuzz_snapshot', build_by_default: false)
  fuzz_targets += {'core': fuzz_targets['snapshot'] + {'link_with': fuzz_reports}}
endif

# An ordinary build makes them only on request, to replay an input under a debugger.
fuzzing = get_option('fuzzers')
fuzz_frame = static_library('fuzz-frame', 'file.c', fuzzing ? [] : 'replay.c',
  build_by_default: false)
foreach name, keywords : fuzz_targets
  executable('fuzz-' + name, name + '.c',
    link_whole: fuzz_frame,
    link_args: fuzzing ? '-fsanitize=fuzzer' : [],
    build_by_default: fuzzing,
    kwargs: keywords)
endforeach
