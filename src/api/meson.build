core_sources += files('calls.c', 'foreign.c', 'fork.c', 'mode.c', 'pressure.c', 'public.c')
subdir('tracking')
