#include "symbols/kept.h"

static void free_call(void *pointer) {
    struct kept_call *call = pointer;
    g_array_unref(call->frames);
    g_clear_pointer(&call->twins, g_array_unref);
    g_clear_pointer(&call->tail_calls, g_array_unref);
    g_free(call);
}

struct kept *kept_new(void) {
    struct kept *kept = g_new0(struct kept, 1);
    kept->calls = g_hash_table_new_full(address_hash, address_equal, NULL, free_call);
    kept->variables = g_array_new(false, false, sizeof(struct symbol));
    kept->thread_locals = g_array_new(false, false, sizeof(struct symbol));
    kept->vtables = g_array_new(false, false, sizeof(struct symbol));
    return kept;
}

void kept_free(struct kept *kept) {
    g_hash_table_unref(kept->calls);
    g_array_unref(kept->variables);
    g_array_unref(kept->thread_locals);
    g_array_unref(kept->vtables);
    g_free(kept);
}

struct kept_call *kept_add_call(struct kept *kept, struct address address, const void *source) {
    struct kept_call *call = g_hash_table_lookup(kept->calls, &address);
    if (call) return call;
    call = g_new(struct kept_call, 1);
    *call = (struct kept_call){address, source,
                               .frames = g_array_new(false, false, sizeof(struct kept_frame))};
    g_hash_table_insert(kept->calls, &call->address, call);
    return call;
}

const struct kept_call *kept_call_at(const struct kept *kept, struct address address) {
    return kept ? g_hash_table_lookup(kept->calls, &address) : NULL;
}
