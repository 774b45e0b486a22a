# A program whose libraries are missing is not built, and its tests skip.
without_sumac = {'include_directories': '..', 'override_options': ['optimization=0', 'debug=true']}
found = {}
probed = []
foreach name : ['egl', 'gl', 'glfw3', 'sdl2', 'vulkan', 'x11', 'lua5.1', 'lua5.2', 'lua5.3',
  'lua5.4', 'luajit']
  found += {name: dependency(name, required: false, disabler: true, include_type: 'system')}
endforeach

# Imports are bound in a different way in each.
foreach name, settings : {
  'lazy': {'link_args': '-Wl,-z,lazy'},
  'now': {'link_args': '-Wl,-z,now,-z,relro', 'c_args': '-fno-plt'},
  'fixed': {'link_args': '-no-pie', 'c_args': '-fno-pie'},
}
  program = executable('gl_objects-' + name, 'programs/gl_objects.c', export_dynamic: true,
    dependencies: [found['egl'], found['gl'], threads, libdl], kwargs: without_sumac + settings)
  probed += is_disabler(program) ? [] : program
endforeach
foreach name, libraries : {'sdl': [found['sdl2']], 'glfw': [found['glfw3']],
  'glx': [found['gl'], found['x11']]}
  program = executable('gl_game-' + name, 'programs/gl_game.c',
    c_args: '-DWITH_' + name.to_upper(), dependencies: libraries, kwargs: without_sumac)
  probed += is_disabler(program) ? [] : program
endforeach
program = executable('vulkan_game', 'programs/vulkan_game.c', dependencies: found['vulkan'],
  kwargs: without_sumac)
probed += is_disabler(program) ? [] : program
foreach name : ['lua5.1', 'lua5.2', 'lua5.3', 'lua5.4', 'luajit']
  program = executable('lua_game-' + name, 'programs/lua_game.c',
    dependencies: found[name], kwargs: without_sumac)
  probed += is_disabler(program) ? [] : program
  program = executable('lua_play-' + name, 'models/lua_play.c', include_directories: '..',
    dependencies: [found[name], sumac_dep])
  probed += is_disabler(program) ? [] : program
endforeach
foreach name : ['lua5.4', 'luajit']
  program = executable('lua_scopes-' + name, 'programs/lua_scopes.c', include_directories: '..',
    dependencies: [found[name], sumac_dep])
  probed += is_disabler(program) ? [] : program
endforeach
program = executable('vulkan_play', 'models/vulkan_play.c', include_directories: '..',
  dependencies: [found['vulkan'], sumac_dep])
probed += is_disabler(program) ? [] : program
if 'gl' in probe_sources
  probed += executable('followed', 'models/followed.c', objects: gl_probe.extract_all_objects(recursive: false),
    include_directories: '../../src/probes', dependencies: [sumac_dep, threads, libdl])
endif
probed += shared_library('witness', 'models/witness.c', dependencies: sumac_dep)
program = shared_library('extended-egl', 'models/extended_egl.c',
  link_args: '-Wl,-Bsymbolic,--no-as-needed,-lEGL', dependencies: [found['egl'], libdl])
probed += is_disabler(program) ? [] : program
probed += executable('loader', 'programs/loader.c', dependencies: libdl, kwargs: without_sumac)

test('probes', pytest, args: pytest_args + [meson.current_source_dir()], env: test_env,
  depends: [probes, sumac_command] + probed, suite: 'probes', timeout: 300, priority: 1)
