# Sanitizer builds have no shims, and these programs need malloc itself to be Sumac's.
if not get_option('shims')
  subdir_done()
endif

# Unoptimised and without built-ins, so that each call and each mistake stays on its line.
as_written = ['-O0', '-g', '-fno-builtin', '-U_FORTIFY_SOURCE']
track_programs = [
  executable('misuse', 'programs/misuse.cpp', cpp_args: as_written + '-fsized-deallocation',
    dependencies: [sumac_dep, threads]),
]

foreach name : ['checks']
  test('track-' + name, pytest, args: pytest_args + files('test_@0@.py'.format(name)),
    env: test_env, depends: track_programs, suite: 'track', timeout: 120)
endforeach
