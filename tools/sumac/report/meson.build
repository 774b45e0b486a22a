report_sources = files('analysis.c', 'command.c', 'describe.c', 'dump.c', 'holders.c', 'matcher.c',
  'rank.c', 'request.c', 'selection.c', 'sites.c', 'snapshot.c', 'snapshot_check.c',
  'suppressions.c', 'window.c', 'formats/csv.c', 'formats/html.c', 'formats/json.c',
  'formats/json_flame.c', 'formats/json_pages.c', 'formats/json_summary.c', 'formats/pprof.c',
  'formats/json_writer.c', 'formats/shortlist.c', 'formats/text.c')
report_deps = symbols_deps

report_found = true
foreach dep : report_deps
  report_found = report_found and dep.found()
endforeach
if not report_found
  subdir_done()
endif

# The parts of the HTML page become string literals.
page = configuration_data()
foreach name, parts : {
  'PAGE_STYLE': ['style.css'],
  'PAGE_BODY': ['body.html'],
  'PAGE_SCRIPT': ['common.js', 'table.js', 'growth.js', 'flame.js', 'pages.js', 'summary.js'],
}
  text = ''
  foreach file : parts
    text += import('fs').read('page' / file)
  endforeach
  page.set_quoted(name, text.replace('\\', '\\\\').replace('\n', '\\n').replace('?', '\\?'))
endforeach
configure_file(output: 'report_page.h', configuration: page)

report_library = static_library('report', symbols_sources, report_sources,
  include_directories: command_headers, dependencies: report_deps)
report_dep = declare_dependency(link_with: report_library, dependencies: report_deps)
