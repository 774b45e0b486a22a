control_sources = files('control.c', 'requests.c', 'series.c', 'settings.c')
