# What an install holds beside the libraries, their headers and the command.
package_data = {
  'version': meson.project_version(),
  'major': meson.project_version().split('.')[0],
  'pointer_size': cc.sizeof('void *'),
  'libdir': get_option('prefix') / get_option('libdir'),
  'includedir': get_option('prefix') / get_option('includedir'),
  'datadir': get_option('prefix') / get_option('datadir'),
  'bindir': get_option('prefix') / get_option('bindir'),
}

foreach name : ['sumac-config.cmake', 'sumac-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: package_data,
    install_dir: get_option('libdir') / 'cmake/sumac')
endforeach

man_pages = ['sumac.3', 'sumac.7']
if get_option('engine')
  man_pages += 'sumac-engine.3'
endif
if command_found
  man_pages += 'sumac.1'
  install_data('completion.bash', rename: 'sumac',
    install_dir: get_option('datadir') / 'bash-completion/completions')
  # gdb looks under no prefix but its own.
  if get_option('gdbinit').disable_auto_if(get_option('prefix') not in ['/usr', '/usr/local']).allowed()
    configure_file(input: 'gdbinit.py.in', output: 'sumac.py', configuration: package_data,
      install_dir: '/etc/gdb/gdbinit.d')
  endif
endif
foreach page : man_pages
  install_man(configure_file(input: 'man' / page, output: page, configuration: package_data))
endforeach
