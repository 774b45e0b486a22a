live_sources = files('ask.c', 'errands.c', 'games.c', 'leaders.c', 'library.c', 'notes.c',
  'program.c', 'registers.c', 'requests.c', 'run.c', 'save.c', 'settings.c', 'tags.c', 'top.c')
