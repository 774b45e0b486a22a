# The 64-bit command reads a 32-bit game through this program. Elsewhere it is built only so that
# the linters check it.
proxy = executable('sumac-proxy', 'main.c', link_with: outside_library,
  include_directories: private_headers, dependencies: [threads, libdl],
  install: host_machine.cpu_family() == 'x86', install_dir: get_option('libdir') / probes_folder,
  install_tag: 'runtime')
