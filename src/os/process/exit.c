#include "os/process/exit.h"

#include <stdio.h>
#include <stdlib.h>

void os_at_exit(void (*handler)(int status, void *unused)) {
    if (on_exit(handler, NULL) != 0) handler(0, NULL);
}

void os_change_exit_status(int status) {
    exit(status); /* glibc allows this inside a handler */
}

void os_flush_stdout(void) {
    fflush_unlocked(stdout);
}

void os_close_streams(void) {
    fcloseall();
}

void os_abort(void) {
    abort();
}
