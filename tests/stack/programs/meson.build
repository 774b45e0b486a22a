# These need nothing but a compiler, so tools/test-ports builds them too.
scene_sources = files('agree.c', 'assembly.c', 'depot.c', 'fibers.c', 'generated.c',
  'old_loader.c', 'plugins.c', 'scene.c', 'shapes.c', 'signals.c')
scene_styles = {
  'optimised': ['-O2', '-fomit-frame-pointer'],
  'plain': ['-O0', '-U_FORTIFY_SOURCE', '-fno-omit-frame-pointer'],
}
if host_machine.cpu_family() == 'aarch64'
  scene_styles += {'plain': scene_styles['plain'] + '-mbranch-protection=pac-ret'}
endif
stack_programs = []
foreach style, flags : scene_styles
  stack_programs += executable('scenes-' + style, scene_sources,
    c_args: flags + ['-fasynchronous-unwind-tables', '-fno-lto'], # the frames must be as written
    link_args: ['-Wl,-z,now'] + (style == 'plain' and get_option('b_sanitize') == 'none' ? '-no-pie' : []),
    dependencies: core_dep)
endforeach

foreach name, plugin : {
  'narrow': [144, ['-Wl,--build-id']],
  'wide': [240, ['-Wl,--build-id']],
  'bare': [240, ['-Wl,--build-id=none', '-Wl,--no-eh-frame-hdr']],
}
  stack_programs += shared_module('plugin-' + name, 'plugin.c',
    name_prefix: '',
    c_args: ['-O2', '-fomit-frame-pointer', '-DFRAME_SIZE=@0@'.format(plugin[0])],
    link_args: plugin[1])
endforeach

stack_programs += executable('rows', 'rows.c', dependencies: core_dep)
stack_programs += shared_module('oracle', 'agree.c', 'oracle.c',
  name_prefix: '',
  c_args: '-ftls-model=initial-exec',
  gnu_symbol_visibility: 'hidden',
  dependencies: core_dep)
alias_target('stack-programs', stack_programs)
