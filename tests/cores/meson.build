if not is_variable('cores_simulate')
  subdir_done()
endif

cores_mocks = [
  shared_module('mock', 'mock.c', c_args: cores_allocator_args + '-g', dependencies: threads),
  shared_module('mock-uninstrumented', 'mock.c', c_args: visible_copies, dependencies: threads),
]
test('cores', pytest, args: pytest_args + files('test_cores.py'), env: test_env,
  depends: [cores_simulate, cores_mocks], suite: 'cores', timeout: 120)
