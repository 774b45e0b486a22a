/* Names of libc's that Sumac only passes through. */
#include "api/exit.h"
#include "api/fork.h"
#include "api/mode.h"
#include "api/runtime_callers.h"
#include "os/elf/symbols.h"
#include "os/process/debugger.h"
#include "shim/next.h"
#include "track/blocks/left_behind.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>

void __cxa_finalize(void *module);

FIND_NEXT(__cxa_finalize)
FIND_NEXT(__libc_start_main)
FIND_NEXT(__register_atfork)
FIND_NEXT(popen)
FIND_NEXT(prctl)

/* Every program refers to this function. So --as-needed keeps -lsumac, and the linker takes Sumac
 * from the archive, even for a program that allocates only through its libraries. */
EXPORT int __libc_start_main(void *program, int count, char **arguments, void *init, void *fini,
                             void *loader_fini, void *stack_end) {
    exit_note_stack_end(stack_end);
    return NEXT(__libc_start_main)(program, count, arguments, init, fini, loader_fini, stack_end);
}

/* pthread_atfork calls this, and a library's constructor may do so before Sumac's has run. Sumac's
 * handlers must be registered first, so that a fork pauses the other threads only after the game's
 * own handlers have run. */
EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *module) {
    api_register_fork_handlers();
    return NEXT(__register_atfork)(prepare, parent, child, module);
}

/* Each library calls this as it is unloaded, to run its destructors. Sumac then forgets which
 * callers of malloc are the game's, and notes what a known system library's globals still point to.
 * When neither is needed this ends in a tail call, and so appears in none of the game's stacks. */
EXPORT WEAK void __cxa_finalize(void *module) {
    bool leaves_blocks = left_behind_applies_to(module);
    if (!leaves_blocks && !runtime_callers_are_prepared()) return NEXT(__cxa_finalize)(module);
    NEXT(__cxa_finalize)(module);
    runtime_callers_forget();
    if (leaves_blocks) left_behind_note(module);
}

/* From glibc 2.41, popen allocates under a lock that fork takes after Sumac's locks. So forks are
 * held off meanwhile, or the two could deadlock. */
EXPORT WEAK FILE *popen(const char *command, const char *modes) {
    bool held = api_mode() != MODE_FORWARDING && fork_hold_off();
    FILE *stream = NEXT(popen)(command, modes);
    if (held) fork_allow();
    return stream;
}

/* Like libc's prctl, this reads 4 more arguments however many were passed. It remembers
 * PR_SET_PTRACER, for ptracer_restore. */
EXPORT WEAK int prctl(int option, ...) {
    unsigned long more[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < COUNT_OF(more); i++) more[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    unsigned long earlier = option == PR_SET_PTRACER ? ptracer_note(more[0]) : 0;
    int result = NEXT(prctl)(option, more[0], more[1], more[2], more[3]);
    if (result != 0 && option == PR_SET_PTRACER) ptracer_note(earlier);
    return result;
}

/* Sumac sees the game's calls unless libc's prctl comes first in load order. A wrapper in another
 * preload passes them on. */
__attribute__((constructor(101))) static void watch_ptracer(void) {
    if (os_first_definition("prctl") != os_libc_definition("prctl")) ptracer_start_watching();
}
