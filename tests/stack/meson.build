subdir('programs')

test('stack-scenes', pytest, args: pytest_args + files('test_scenes.py'), env: test_env,
  depends: stack_programs, suite: 'stack', timeout: 120)

# A sanitizer's runtime cannot share malloc with a preloaded library.
if get_option('b_sanitize') == 'none'
  test('stack-real-programs', pytest, args: pytest_args + files('test_real_programs.py'),
    env: test_env, depends: stack_programs, suite: 'stack', timeout: 120)
endif
