subdir('demo')
subdir('leaks')
if get_option('engine')
  subdir('api')
  subdir('router')
  subdir('game')
endif
