# The command. `sumac` is front.c, which needs only libc. It hides the loader's variables and
# replaces itself with `sumac-main`, which is everything else.
#
# A folder may include only itself and the folders that are listed below it:
#
#   commands  Each subcommand's arguments and output. main.c picks the subcommand.
#   hunt      The parts of `sumac hunt`: its input, its game, its snapshots and its verdict.
#   launch    Checks the program, and builds its LD_PRELOAD and SUMAC_OPTIONS. The gdb extension.
#   client    Finds running games, sends them requests, and stops their threads with ptrace.
#   report    Groups and ranks blocks, builds the other views, and writes every format.
#   graph     Works out owners and types from a snapshot's graph.
#   reader    Reads and validates a snapshot, resolves its sites, and filters its blocks.
#   outside   Presents the memory of a core file or a stopped process to the library's own walk
#             and scan. For a 32-bit game, tools/proxy runs the walk and the scan.
#   symbols   Turns addresses into frames, and picks the game's own frame from a stack.
#   binary    Reads ELF and DWARF, and finds debug files.
#   common    Messages, arguments, escaping, progress, output files and /proc.
#
# Of the library's private headers, any folder may include src/format. Only `outside` also includes
# src/snapshot/outside.h and src/base/memory.h. The tests are in tests/command.
command_headers = include_directories('.', '../../src')
wanted = get_option('command').disable_auto_if(only_static)
# Debian has it in a folder, and Fedora does not.
demangle_header = cc.has_header('libiberty/demangle.h') ? 'libiberty/demangle.h' : 'demangle.h'
report_deps = [
  dependency('glib-2.0', version: '>=2.70', include_type: 'system', required: wanted),
  dependency('libdw', required: wanted),
  dependency('libelf', required: wanted),
  dependency('zlib', required: wanted),
  dependency('liblzma', required: wanted),
  dependency('libzstd', required: wanted),
  cc.find_library('m'),
  cc.find_library('iberty', has_headers: demangle_header, required: wanted),
]
curses = dependency('ncursesw', required: wanted)

command_found = true
foreach dep : report_deps + curses
  command_found = command_found and dep.found()
endforeach
if not command_found
  subdir_done()
endif

# The parts of the HTML page, and the gdb extension, become string literals.
foreach header, literals : {
  'report_page.h': {
    'PAGE_STYLE': ['report/page/style.css'],
    'PAGE_BODY': ['report/page/body.html'],
    'PAGE_SCRIPT': ['report/page/common.js',
    'report/page/filter.js',
    'report/page/detail.js', 'report/page/table.js', 'report/page/growth.js',
      'report/page/flame.js', 'report/page/pages.js',
      'report/page/owners.js', 'report/page/treemap.js', 'report/page/views.js',
      'report/page/stretch.js',
      'report/page/timeline.js', 'report/page/summary.js'],
  },
  'gdb_extension.h': {'GDB_EXTENSION': ['launch/sumac-gdb.py']},
}
  data = configuration_data()
  foreach name, parts : literals
    text = ''
    foreach file : parts
      text += import('fs').read(file)
    endforeach
    data.set_quoted(name, text.replace('\\', '\\\\').replace('\n', '\\n').replace('?', '\\?'))
  endforeach
  configure_file(output: header, configuration: data)
endforeach
install_data('launch/sumac-gdb.py', install_dir: get_option('datadir') / 'sumac')

# Everything that works on files alone. The fuzzers link it too.
report_library = static_library('report',
  'common/arguments.c', 'common/messages.c', 'common/output.c',
  'common/proc.c',
  'common/progress.c', 'common/text.c',
  'binary/debug_info.c', 'binary/elf_file.c', 'binary/names.c',
  'binary/line_table.c',
  'binary/ranges.c', 'binary/search.c', 'binary/symbol_table.c', 'binary/type_info.c',
  'binary/type_index.c',
  'symbols/kept.c', 'reader/names.c', 'reader/naming.c',
  'symbols/find_line.c', 'symbols/lookup.c', 'symbols/module.c', 'symbols/own_frame.c',
  'symbols/pattern.c', 'symbols/symbols.c', 'symbols/tail_calls.c', 'symbols/twins.c',
  'outside/core.c', 'outside/core/contents.c', 'outside/core/crash.c', 'outside/core/notes.c',
  'outside/machine.c', 'outside/mirror.c', 'outside/process.c',
  'outside/question.c',
  'reader/coverage.c', 'reader/directory.c',
  'reader/flag_range.c', 'reader/heaps.c',
  'reader/validation.c',
  'reader/ownership.c', 'reader/selection.c',
  'reader/resident.c', 'reader/sites.c', 'reader/snapshot.c',
  'reader/suppressions.c',
  'reader/valgrind.c', 'reader/tally.c', 'reader/wrappers.c', 'graph/typing.c',
  'graph/typing/shapes.c',
  'graph/typing/claims.c', 'graph/typing/containers.c',
  'graph/typing/inference.c', 'graph/typing/layouts.c', 'graph/typing/types.c',
  'report/analysis/fold.c',
  'report/analysis/grouping.c', 'report/analysis/groups.c', 'report/analysis/holders.c',
  'report/analysis/rank.c', 'report/analysis/other_holders.c',
  'report/analysis/rows.c',
  'report/analysis/script_holders.c', 'report/describe.c', 'report/dump.c', 'report/formats/csv.c',
  'report/formats/html.c', 'report/formats/json/document.c', 'report/formats/json/flame.c',
  'report/formats/json/pages.c', 'report/formats/json/summary.c', 'report/formats/json_writer.c',
  'report/formats/json/view.c', 'report/formats/pprof.c', 'report/formats/screen.c',
  'report/formats/text.c', 'report/formats/view_text.c', 'report/notes.c',
  'report/views/build.c', 'report/views/churn.c', 'report/views/comparison.c',
  'report/views/spells.c',
  'report/views/comparison/functions.c', 'report/views/comparison/leaks.c',
  'report/views/comparison/measures.c',
  'report/views/window.c', 'report/views/gpu.c',
  'report/views/lines.c', 'report/views/peak.c', 'report/views/resident.c',
  'report/views/timeline.c', 'graph/digraph.c', 'graph/holding.c',
  'graph/kinds.c', 'graph/owners.c', 'graph/retention.c', 'graph/roots.c', 'graph/sharing.c',
  'report/owners/block.c', 'report/owners/classes.c', 'report/owners/data.c',
  'report/owners/rows.c', 'report/owners/text.c', 'report/owners/words.c', 'report/warning.c',
  link_with: outside_library,
  include_directories: command_headers, dependencies: report_deps)
report_dep = declare_dependency(link_with: report_library, dependencies: report_deps)

# The command finds the library by the relative path from bindir to libdir, so the prefix may move.
command_args = [
  '-DSUMAC_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-DSUMAC_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  '-DSUMAC_MAIN="sumac-main"',
  '-DSUMAC_SONAME="libsumac.so.@0@"'.format(major_version),
  '-DSUMAC_PROBES="@0@"'.format(probes_folder),
]
sumac_main = executable('sumac-main', 'main.c', 'common/loader_variables.c',
  'client/choice.c', 'client/games.c',
  'client/inspect.c',
  'client/request.c', 'client/save.c', 'commands/tables.c', 'commands/top_sites.c',
  'client/tracer.c', 'client/waits.c',
  'launch/gdb.c', 'launch/library.c', 'launch/preload.c', 'launch/program.c',
  'launch/settings.c',
  'hunt/input.c', 'hunt/marks.c', 'hunt/replay.c', 'hunt/target.c', 'hunt/verdict.c',
  'commands/hunt.c',
  'commands/compare.c', 'commands/control.c', 'commands/internal.c', 'commands/report.c',
  'commands/report_input.c', 'commands/report_options.c',
  'commands/run.c', 'commands/save.c', 'commands/server.c', 'commands/set.c', 'commands/stats.c',
  'commands/top.c', 'commands/top_screen.c',
  c_args: command_args,
  include_directories: command_headers,
  dependencies: [report_dep, curses, libdl, threads],
  install: true)
sumac_command = executable('sumac', 'front.c', 'common/loader_variables.c',
  c_args: command_args,
  link_depends: sumac_main,
  install: true)
