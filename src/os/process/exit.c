#include "os/process/exit.h"

#include "os/elf/symbols.h"
#include "os/signals/marks.h"
#include "os/syscall.h"

#include <stdio.h>
#include <stdlib.h>

void os_at_exit(void (*handler)(int status, void *unused)) {
    if (on_exit(handler, NULL) != 0) handler(0, NULL);
}

bool os_at_quick_exit(void (*handler)(void)) {
    return at_quick_exit(handler) == 0;
}

void os_exit_now(int status) {
    for (;;) os_syscall(SYS_exit_group, status);
}

void os_change_exit_status(int status) {
    /* glibc allows a call to exit inside an exit handler. Calling it by name would lead back into
     * the shim. */
    ((void (*)(int))os_libc_definition("exit"))(status);
    __builtin_unreachable();
}

void os_flush_stdout(void) {
    fflush_unlocked(stdout);
}

void os_close_streams(void) {
    fcloseall();
}

void os_abort(void) {
    signals_note_explained(SIGABRT, 0);
    abort();
}
