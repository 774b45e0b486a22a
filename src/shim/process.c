/* Two names of libc's that Sumac only passes through. */
#include "api/mode.h"
#include "shim/next.h"

/* Every program refers to this, so -lsumac is kept by --as-needed, and taken from the archive, even
 * by one that allocates only through its libraries. */
EXPORT int __libc_start_main(void *program, int count, char **arguments, void *init, void *fini,
                             void *loader_fini, void *stack_end) {
    __typeof__(__libc_start_main) *start = next_definition("__libc_start_main");
    return start(program, count, arguments, init, fini, loader_fini, stack_end);
}

/* pthread_atfork calls this. A library's constructor may do so before ours has run. */
EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *module) {
    api_register_fork_handlers();
    __typeof__(__register_atfork) *add = next_definition("__register_atfork");
    return add(prepare, parent, child, module);
}
