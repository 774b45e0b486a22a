command_found = false
if not import('fs').exists('report/meson.build')
  subdir_done()
endif
command_headers = include_directories('.', '../../src')
subdir('symbols')
subdir('report')
curses = dependency('ncursesw', required: get_option('command'))
command_found = report_found and curses.found()
if not command_found
  subdir_done()
endif

sumac_command = executable('sumac',
  'main.c', 'common/messages.c', 'common/output.c', 'common/progress.c',
  include_directories: command_headers,
  dependencies: [report_dep, curses, libdl],
  install: true)
