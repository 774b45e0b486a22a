subdir('live')
subdir('report')
