sdl2 = dependency('sdl2', required: get_option('examples'))
if sdl2.found()
  ember = executable('ember',
    'actors.c', 'canvas.c', 'content.c', 'effects.c', 'game.c', 'hunt.c', 'label.c', 'main.c',
    'paths.c', 'platform.c', 'replay.c', 'rules.c', 'view.c',
    c_args: '-DEMBER_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    dependencies: [engine_dep, sdl2])
endif
