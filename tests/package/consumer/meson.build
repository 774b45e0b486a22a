project('consumer', 'c')

executable('linked', 'linked.c', dependencies: dependency('sumac', fallback: 'sumac'))
executable('engine', 'engine.c', dependencies: dependency('sumac-engine', fallback: 'sumac'))
