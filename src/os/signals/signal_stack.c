#include "os/signals/signal_stack.h"

#include "os/map.h"
#include "os/private_map.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <pthread.h>

/* Sumac's handler needs about 16 KB. The rest costs only address space. It is for a handler that
 * was set without the shim, and asks for a signal stack although the game has none. */
enum { STACK_SIZE = 256 * KB };

static _Thread_local void *provided;

static bool exchange(const stack_t *wanted, stack_t *earlier) {
    return os_syscall(SYS_sigaltstack, wanted, earlier) == 0;
}

bool signal_stack_is_provided(const stack_t *stack) {
    return provided && stack->ss_sp == provided;
}

static void install(void) {
    exchange(&(stack_t){.ss_sp = provided, .ss_size = STACK_SIZE}, NULL);
}

static void release(void *memory) {
    KEEP_ERRNO();
    stack_t now = {0};
    if (!exchange(NULL, &now) ||
        (now.ss_sp == memory && !exchange(&(stack_t){.ss_flags = SS_DISABLE}, NULL)))
        return;
    provided = NULL;
    os_unmap_private(memory, STACK_SIZE);
}

static struct os_exit_notice exit_notice = {.callback = release};

/* The first request makes the notice's key, so that later ones only read the notice. */
static void prepare_notice(void) {
    os_notify_at_thread_exit(&exit_notice, &exit_notice);
    os_notify_at_thread_exit(&exit_notice, NULL);
}

void signal_stack_provide(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO();
    pthread_once(&once, prepare_notice);
    stack_t now = {0};
    bool is_needed = exit_notice.has_key && exchange(NULL, &now) && now.ss_flags & SS_DISABLE;
    void *memory = is_needed ? os_map_private(STACK_SIZE) : NULL;
    if (!memory) return;
    if (!os_notify_at_thread_exit(&exit_notice, memory))
        return os_unmap_private(memory, STACK_SIZE);
    os_use_huge_pages(memory, STACK_SIZE, false);
    os_protect(memory, os_page_size(), false);
    provided = memory;
    install();
}

void signal_stack_follow_game(const stack_t *wanted, stack_t *earlier) {
    KEEP_ERRNO();
    if (!provided) return;
    if (earlier && signal_stack_is_provided(earlier)) *earlier = (stack_t){.ss_flags = SS_DISABLE};
    stack_t now = {0};
    if (wanted && exchange(NULL, &now) && now.ss_flags & SS_DISABLE) install();
}
