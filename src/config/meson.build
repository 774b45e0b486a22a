config_sources = files(
  'change.c', 'options.c', 'process_tree.c', 'selector.c', 'table.c', 'values.c',
)
