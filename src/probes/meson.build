# The libraries that `sumac run --gpu` and `--lua` preload after libsumac. They need the headers of
# OpenGL and Vulkan, and link to neither.
probes_wanted = get_option('probes').require(get_option('shims') and old_glibc_args.length() > 0,
  error_message: 'the probes need the shims, and no sanitizer').disable_auto_if(only_static)
probe_sources = {}
if probes_wanted.allowed()
  probe_sources += {'lua': files('lua/allocator.c', 'lua/calls.c', 'lua/exports.c', 'lua/heap.c',
    'lua/library.c', 'lua/luajit.c', 'lua/objects.c', 'lua/position.c')}
  if cc.has_header('GL/gl.h', required: probes_wanted)
    probe_sources += {'gl': files('gl/bindings.c', 'gl/calls.c', 'gl/contexts.c', 'gl/dlsym.c',
      'gl/driver.c', 'gl/formats.c', 'gl/hooks.c', 'gl/imports.c', 'gl/objects.c', 'gl/sparse.c',
      'gl/storage.c', 'gl/subject.c')}
  endif
  if cc.has_header('vulkan/vk_layer.h', required: probes_wanted)
    probe_sources += {'vulkan': files('vulkan/formats.c', 'vulkan/layer.c', 'vulkan/memory.c')}
  endif
endif

# Steam's container opens each preload alone, so a probe must find libsumac by itself. That is one
# folder up, or beside it among the copies that `sumac run` makes.
probes = []
foreach name, sources : probe_sources
  probes += shared_library('sumac-' + name, sources, 'common/lookup.c', 'common/modules.c',
    'common/support.c',
    c_args: ['-ftls-model=initial-exec', '-fno-plt'] + old_glibc_args + no_lto,
    link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'] + old_glibc_link_args,
    gnu_symbol_visibility: 'hidden',
    dependencies: [sumac_dep, threads, libdl],
    build_rpath: '$ORIGIN',
    install_rpath: '$ORIGIN:$ORIGIN/..',
    install: true,
    install_dir: get_option('libdir') / probes_folder)
  if name == 'gl'
    gl_probe = probes[-1]
  endif
endforeach
