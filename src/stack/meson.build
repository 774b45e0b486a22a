stack_sources = files(
  'capture.c', 'depot.c', 'detail.c', 'roles.c', 'rules.c', 'unwind.c',
  'dwarf/arch.c', 'dwarf/cfi.c', 'dwarf/eh_frame.c', 'dwarf/expression.c', 'dwarf/readable.c',
  'dwarf/rule_cache.c',
  'modules/loader.c', 'modules/module_file.c', 'modules/modules.c',
)
