os_sources = files(
  'clock.c', 'lock.c', 'map.c', 'old_glibc.c', 'output.c', 'private_map.c', 'residency.c',
  'syscall.c', 'thread.c',
  'elf/dynamic_loader.c', 'elf/image.c', 'elf/symbols.c', 'elf/vdso.c',
  'files/destination.c', 'files/file.c', 'files/proc.c', 'files/socket.c',
  'process/debugger.c', 'process/environment.c', 'process/exit.c', 'process/find_command.c',
  'process/helper.c', 'process/registers.c',
  'signals/actions.c', 'signals/delivery.c', 'signals/marks.c', 'signals/signal_frame.c',
  'signals/signal_stack.c',
  'threads/background_thread.c', 'threads/create.c', 'threads/mutex.c', 'threads/pause.c',
  'threads/service_thread.c', 'threads/thread_registry.c', 'threads/unwinding.c',
)
