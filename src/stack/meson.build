stack_sources = files('arch.c', 'capture.c', 'cfi.c', 'depot.c', 'eh_frame.c', 'expression.c',
  'image.c', 'loader.c', 'module_file.c', 'modules.c', 'reach.c', 'rule_cache.c', 'rules.c',
  'unwind.c')
core_sources += stack_sources
