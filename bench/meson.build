if get_option('engine')
  subdir('router')
  subdir('lifetime')
endif
