core_sources += files('clock.c', 'lock.c', 'map.c', 'option_parser.c', 'options.c', 'text.c')
