sdl2 = dependency('sdl2', required: get_option('examples'))
if sdl2.found()
  ember = executable('ember',
    'actors.c', 'content.c', 'debug_ui.c', 'effects.c', 'game.c', 'label.c', 'main.c', 'paths.c',
    'rules.c', 'view.c', 'platform/budgets.c', 'platform/canvas.c', 'platform/replay.c',
    'platform/window.c',
    override_options: ['debug=true'], # its dumps must give files and lines in any build type
    c_args: '-DEMBER_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    dependencies: [engine_dep, sdl2])
endif
