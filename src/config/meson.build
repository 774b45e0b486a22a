config_sources = files(
  'change.c', 'options.c', 'parser.c', 'process_tree.c', 'selector.c', 'table.c', 'utilities.c',
  'values.c',
)
