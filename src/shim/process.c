/* Names of libc's that Sumac only passes through. */
#include "api/fork.h"
#include "api/mode.h"
#include "shim/next.h"

#include <stdio.h>

FIND_NEXT(__libc_start_main)
FIND_NEXT(__register_atfork)
FIND_NEXT(popen)

/* Every program refers to this, so -lsumac is kept by --as-needed, and taken from the archive, even
 * by one that allocates only through its libraries. */
EXPORT int __libc_start_main(void *program, int count, char **arguments, void *init, void *fini,
                             void *loader_fini, void *stack_end) {
    return NEXT(__libc_start_main)(program, count, arguments, init, fini, loader_fini, stack_end);
}

/* pthread_atfork calls this. A library's constructor may do so before ours has run. */
EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *module) {
    api_register_fork_handlers();
    return NEXT(__register_atfork)(prepare, parent, child, module);
}

/* From glibc 2.41, fork takes the lock on the list of these streams. */
EXPORT WEAK FILE *popen(const char *command, const char *modes) {
    bool held = api_mode() != MODE_FORWARDING && fork_hold_off();
    FILE *stream = NEXT(popen)(command, modes);
    if (held) fork_allow();
    return stream;
}
