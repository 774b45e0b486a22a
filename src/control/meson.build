control_sources = files('control.c', 'requests.c')
