project('game', 'c', 'cpp')

asks = {
  'plainly': {},
  'by_default_options': {'default_options': 'default_library=static'},
  'for_static': {'static': true},
}[get_option('asks')]
sumac = dependency('sumac', fallback: 'sumac', kwargs: asks)
engine = dependency('sumac-engine', fallback: 'sumac', kwargs: asks)

executable('linked', 'linked.c', dependencies: sumac)
executable('engine', 'engine.c', dependencies: engine)
executable('operators', 'operators.cpp', dependencies: sumac)
