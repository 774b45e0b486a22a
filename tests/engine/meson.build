subdir('memory')
subdir('lifetime')
