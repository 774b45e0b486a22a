#include "os/threads/signal_stack.h"

#include "os/map.h"
#include "os/private_map.h"
#include "os/thread.h"

#include <signal.h>

/* The game's own handlers run on it too, and may expect as much room as a thread has. */
enum { STACK_SIZE = sizeof(void *) == 8 ? 2 * MB : 256 * KB };

static void release(void *memory) {
    stack_t now;
    if (sigaltstack(NULL, &now) != 0 ||
        (now.ss_sp == memory && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    os_unmap_private(memory, STACK_SIZE);
}

void signal_stack_provide(void) {
    static struct os_exit_notice exit_notice = {.callback = release};
    KEEP_ERRNO();
    stack_t now;
    bool is_needed = sigaltstack(NULL, &now) == 0 && now.ss_flags & SS_DISABLE;
    void *memory = is_needed ? os_map_private(STACK_SIZE) : NULL;
    bool will_hear = os_notify_at_thread_exit(&exit_notice, memory);
    if (!memory) return;
    os_use_huge_pages(memory, STACK_SIZE, false);
    os_protect(memory, os_page_size(), false);
    if (will_hear)
        sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = STACK_SIZE}, NULL);
    else
        os_unmap_private(memory, STACK_SIZE);
}
