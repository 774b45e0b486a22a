#include "track/threads/scope.h"

#include "os/threads/unwinding.h"

#define ALL_CLOSED                                                                                 \
    { &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, false }

_Thread_local struct fast_heaps fast_heaps = ALL_CLOSED;

void fast_heaps_close(void) {
    fast_heaps = (struct fast_heaps)ALL_CLOSED;
}

_Thread_local struct scopes scopes;

void scopes_open_fast_paths(void) {
    uint32_t tag = scopes.tag;
    uintptr_t handle = scopes.heap;
    enum partition partition = tag ? PARTITION_TAGGED : PARTITION_PLAIN;
    struct thread_heap *own =
        handle ? lodger_cached(handle, partition) : heap_thread.own[partition];
    if (heap_handle(own->heap) != handle || (scopes.internal && (tag || handle))) own = &no_heap;
    fast_heaps.malloc = tag || handle ? &no_heap : own;
    fast_heaps.set = handle && !tag ? own : &no_heap;
    fast_heaps.tagged = tag ? own : &no_heap;
    if (fast_heaps.has_operators) fast_heaps_open_operators();
}

void scopes_choose(uint32_t tag, uintptr_t heap) {
    scopes.tag = tag;
    scopes.heap = heap;
    scopes_open_fast_paths();
}

void scopes_begin_internal(void) {
    scopes.internal++;
    if (scopes.tag | scopes.heap) scopes_open_fast_paths();
}

void scopes_end_thread(void) {
    scopes.heap = 0;
    fast_heaps_close();
}

void restore_scopes(const struct scopes *saved) {
    bool matters = scopes.tag | scopes.heap | saved->tag | saved->heap;
    scopes = *saved;
    if (matters) scopes_open_fast_paths();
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
