lua = dependency('lua5.4', 'lua-5.4', 'lua', version: '>=5.4', required: get_option('examples'))
sdl2 = dependency('sdl2', required: get_option('examples'))
hooks_example = []
if lua.found() and sdl2.found()
  hooks_example = executable('hooks', 'hooks.c', 'libraries.c',
    dependencies: [engine_dep, lua, sdl2])
endif
