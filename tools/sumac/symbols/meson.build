symbols_sources = files('debug_info.c', 'elf_file.c', 'error.c', 'escape.c', 'find_line.c',
  'frames.c', 'module.c', 'names.c', 'own_frame.c', 'pattern.c', 'ranges.c', 'search.c',
  'symbol_table.c', 'tail_calls.c', 'type_info.c')
symbols_deps = [
  dependency('glib-2.0', version: '>=2.70', include_type: 'system', required: get_option('command')),
  dependency('libdw', required: get_option('command')),
  dependency('libelf', required: get_option('command')),
  dependency('zlib', required: get_option('command')),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: get_option('command')),
]
