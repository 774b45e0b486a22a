report_sources = files('command.c', 'dump.c', 'matcher.c', 'selection.c', 'sites.c', 'snapshot.c',
  'snapshot_check.c', 'suppressions.c')
report_deps = symbols_deps + dependency('jansson', required: get_option('command'))

report_found = true
foreach dep : report_deps
  report_found = report_found and dep.found()
endforeach
if not report_found
  subdir_done()
endif

report_library = static_library('report', symbols_sources, report_sources,
  include_directories: command_headers, dependencies: report_deps)
report_dep = declare_dependency(link_with: report_library, dependencies: report_deps)
