engine_sources += files('end_frame.c')
