if not import('fs').exists('../blocks.c')
  subdir_done()
endif
core_sources += files(
  'array.c', 'aside.c', 'command.c', 'control.c', 'explain.c', 'export.c', 'family.c',
  'inspect.c', 'layout.c', 'plain.c', 'preview.c', 'proc.c', 'runtime_blocks.c', 'save.c',
  'scan.c', 'serve.c', 'snapshot.c', 'tables.c', 'writer.c',
  '../../api/export/files.c',
)
