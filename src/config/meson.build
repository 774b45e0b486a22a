config_sources = files(
  'options.c', 'parser.c', 'process_tree.c', 'selector.c', 'table.c', 'values.c',
)
