core_sources += files('annotate.c', 'extend.c', 'hunt.c')
