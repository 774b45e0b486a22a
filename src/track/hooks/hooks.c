#include "track/hooks/hooks.h"

#include "track/core/intern.h"
#include "track/errors/break.h"
#include "track/hooks/event_log.h"
#include "track/threads/scope.h"

enum { HOOKS_MAX = 8 };

READ_MOSTLY _Atomic uint32_t active_hooks;

/* Interned, so that a thread can go on using a pair that another has just removed. Written under
 * tables_lock with release, which pairs with the acquire in call_each. */
static const struct hooks *_Atomic installed[HOOKS_MAX];
static size_t installed_count;

static void set_active(enum hook_kind kind, bool active) {
    if (active)
        atomic_fetch_or(&active_hooks, kind);
    else
        atomic_fetch_and(&active_hooks, ~(uint32_t)kind);
}

void hooks_start(void) {
    set_active(HOOK_LOG, event_log_start());
    break_start();
    set_active(HOOK_BREAK, break_is_set());
}

bool hooks_set_break(const char *where, size_t expected_size) {
    bool done = break_set(where, expected_size);
    set_active(HOOK_BREAK, break_is_set());
    return done;
}

static void log_event(const struct block *block, uint32_t site, bool allocated) {
    if (!event_log_add(block, site, allocated)) set_active(HOOK_LOG, false);
}

struct event {
    struct sumac_block block;
    uint32_t site;
    bool allocated;
};

static void call_each(void *context) {
    const struct event *event = context;
    for (size_t i = 0; i < HOOKS_MAX; i++) {
        const struct hooks *hooks = atomic_load_explicit(&installed[i], memory_order_acquire);
        sumac_hook_fn *hook = !hooks ? NULL : event->allocated ? hooks->on_alloc : hooks->on_free;
        if (hook) hook(&event->block, event->site, hooks->context);
    }
}

static void run_hooks(const struct block *block, uint32_t site, bool allocated) {
    scopes_call_in((struct scopes){.internal = 1}, call_each,
                   &(struct event){block_to_public(block), site, allocated});
}

static bool is_reported(const struct block *block) {
    return block_state_is_numbered(block->state) && !os_in_locked_section();
}

void hooks_on_alloc(const struct block *block) {
    if (!is_reported(block)) return;
    if (hooks_active() & HOOK_LOG) log_event(block, block->site, true);
    if (hooks_active() & HOOK_GAME) run_hooks(block, block->site, true);
    if (hooks_active() & HOOK_BREAK) break_consider(block);
}

void hooks_on_free(const struct block *block, uint32_t site) {
    if (!is_reported(block)) return;
    if (hooks_active() & HOOK_LOG) log_event(block, site, false);
    if (hooks_active() & HOOK_GAME) run_hooks(block, site, false);
}

static bool replace_first(const struct hooks *old, const struct hooks *replacement) {
    os_lock(&tables_lock);
    size_t i = 0;
    while (i < HOOKS_MAX && atomic_load_explicit(&installed[i], memory_order_relaxed) != old) i++;
    if (i < HOOKS_MAX) {
        atomic_store_explicit(&installed[i], replacement, memory_order_release);
        installed_count += replacement ? 1 : -1;
        set_active(HOOK_GAME, installed_count != 0);
    }
    os_unlock(&tables_lock);
    return i < HOOKS_MAX;
}

bool hooks_add(struct hooks hooks) {
    const struct hooks *kept = intern(&hooks, sizeof hooks);
    return kept && replace_first(NULL, kept);
}

void hooks_remove(struct hooks hooks) {
    const struct hooks *kept = intern(&hooks, sizeof hooks);
    if (kept) replace_first(kept, NULL);
}
