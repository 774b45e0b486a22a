subdir('demo')
subdir('leaks')
if get_option('engine')
  subdir('router')
  subdir('game')
endif
