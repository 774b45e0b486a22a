#include "track/watch.h"

#include "track/break.h"
#include "track/event_log.h"
#include "track/intern.h"
#include "track/scope.h"

enum { HOOKS_MAX = 8 };

READ_MOSTLY _Atomic uint32_t watchers;

/* Interned, so that a thread can go on using a pair that another has just removed. Written under
 * tables_lock with release, which pairs with the acquire in run_hooks. */
static const struct hooks *_Atomic installed[HOOKS_MAX];
static size_t installed_count;

void watch_set(enum watcher watcher, bool present) {
    if (present)
        atomic_fetch_or(&watchers, watcher);
    else
        atomic_fetch_and(&watchers, ~(uint32_t)watcher);
}

static void run_hooks(const struct block *block, uint32_t site, bool allocated) {
    KEEP_ERRNO();
    KEEP_SCOPES();
    scopes = (struct scopes){.internal = 1};
    struct sumac_block shown = block_to_public(block);
    for (size_t i = 0; i < HOOKS_MAX; i++) {
        const struct hooks *hooks = atomic_load_explicit(&installed[i], memory_order_acquire);
        sumac_hook_fn *hook = !hooks ? NULL : allocated ? hooks->on_alloc : hooks->on_free;
        if (hook) hook(&shown, site, hooks->context);
    }
}

static bool is_watched(const struct block *block) {
    return block->state != BLOCK_INTERNAL && !os_in_locked_section();
}

void watch_alloc(const struct block *block) {
    if (!is_watched(block)) return;
    if (watch_who() & WATCHER_LOG) event_log_add(block, block->site, true);
    if (watch_who() & WATCHER_HOOKS) run_hooks(block, block->site, true);
    if (watch_who() & WATCHER_BREAK) break_consider(block);
}

void watch_free(const struct block *block, uint32_t site) {
    if (!is_watched(block)) return;
    if (watch_who() & WATCHER_LOG) event_log_add(block, site, false);
    if (watch_who() & WATCHER_HOOKS) run_hooks(block, site, false);
}

static bool replace_first(const struct hooks *old, const struct hooks *replacement) {
    os_lock(&tables_lock);
    size_t i = 0;
    while (i < HOOKS_MAX && atomic_load_explicit(&installed[i], memory_order_relaxed) != old) i++;
    if (i < HOOKS_MAX) {
        atomic_store_explicit(&installed[i], replacement, memory_order_release);
        installed_count += replacement ? 1 : -1;
        watch_set(WATCHER_HOOKS, installed_count != 0);
    }
    os_unlock(&tables_lock);
    return i < HOOKS_MAX;
}

bool watch_add_hooks(struct hooks hooks) {
    const struct hooks *kept = intern(&hooks, sizeof hooks);
    return kept && replace_first(NULL, kept);
}

void watch_remove_hooks(struct hooks hooks) {
    const struct hooks *kept = intern(&hooks, sizeof hooks);
    if (kept) replace_first(kept, NULL);
}
