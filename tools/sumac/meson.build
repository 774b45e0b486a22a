command_found = false
command_headers = include_directories('.', '../../src')
subdir('symbols')
subdir('report')
subdir('live')
curses = dependency('ncursesw', required: get_option('command'))
command_found = report_found and curses.found()
if not command_found
  subdir_done()
endif

# The command finds the library by the way from one directory to the other, so the prefix may move.
command_args = [
  '-DSUMAC_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-DSUMAC_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  '-DSUMAC_SONAME="libsumac.so.@0@"'.format(meson.project_version().split('.')[0]),
]
sumac_command = executable('sumac',
  'main.c', 'common/messages.c', 'common/output.c', 'common/progress.c', live_sources,
  c_args: command_args,
  include_directories: command_headers,
  dependencies: [report_dep, curses, libdl, threads],
  install: true)
