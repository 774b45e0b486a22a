#include "track/threads/scope.h"

#include "os/threads/unwinding.h"

_Thread_local struct scopes scopes;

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
    scopes = call->outer;
}

void scopes_call_in(struct scopes inner, void (*work)(void *context), void *context) {
    KEEP_ERRNO();
    struct scoped_call call = {scopes, work, context};
    scopes = inner;
    os_call_and_clean_up(run, restore, &call);
}
