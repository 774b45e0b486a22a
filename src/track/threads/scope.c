#include "track/threads/scope.h"

#include "os/threads/unwinding.h"
#include "track/threads/fast_heaps.h"

_Thread_local struct scopes scopes;

void scopes_choose(uint32_t tag, uintptr_t heap) {
    scopes.tag = tag;
    scopes.heap = heap;
    fast_heaps_follow(tag, heap);
}

void scopes_end_thread(void) {
    scopes.heap = 0;
    fast_heaps_close();
}

void restore_scopes(const struct scopes *saved) {
    if (scopes.tag != saved->tag || scopes.heap != saved->heap)
        scopes_choose(saved->tag, saved->heap);
    scopes = *saved;
}

struct scoped_call {
    struct scopes outer;
    void (*work)(void *context);
    void *context;
};

static void run(void *context) {
    const struct scoped_call *call = context;
    call->work(call->context);
}

static void restore(void *context) {
    const struct scoped_call *call = context;
    restore_scopes(&call->outer);
}

void scopes_call_in(struct scopes inner, void (*work)(void *context), void *context) {
    KEEP_ERRNO();
    struct scoped_call call = {scopes, work, context};
    restore_scopes(&inner);
    os_call_and_clean_up(run, restore, &call);
}
