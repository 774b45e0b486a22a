core_sources += files(
  'clock.c',
  'environment.c',
  'lock.c',
  'map.c',
  'option_parser.c',
  'option_values.c',
  'options.c',
  'output.c',
  'private_map.c',
  'symbols.c',
  'text.c',
  'thread.c',
)
