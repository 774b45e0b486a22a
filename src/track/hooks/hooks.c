#include "track/hooks/hooks.h"

#include "track/core/intern.h"
#include "track/errors/break.h"
#include "track/hooks/event_log.h"
#include "track/threads/numbers.h"
#include "track/threads/scope.h"

_Atomic unsigned probes_announced;

enum { HOOKS_MAX = 8 };

READ_MOSTLY _Atomic uint32_t active_hooks;

/* Set in a slot's `boundary` until the boundary is known. Meanwhile the other bits hold the count
 * of additions. So if the slot is reused, a slow thread's compare-and-swap fails, and cannot give
 * the new pair an old boundary. */
#define UNSETTLED (UINT64_C(1) << 63)

/* A slot holds a pair of hooks, for allocations and for frees. The pair is told of a block only if
 * the block's number is above the slot's `boundary`. So the pair hears of both the allocation and
 * the free, or of neither.
 *
 * Slots are filled under tables_lock. All accesses are sequentially consistent. `boundary` is
 * written before `hooks` and read after it, so a pair never gets an earlier pair's boundary. */
static struct slot {
    /* Interned, so that a thread can go on using a pair that another has just removed. */
    const struct hooks *_Atomic hooks;
    _Atomic uint64_t boundary;
} slots[HOOKS_MAX];
static size_t installed_count; /* includes the slots that are only reserved */
static uint64_t additions;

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

/* Returns the slot's boundary, and sets it by numbers_cut if nobody has. The cut is made only after
 * the pair is active, so that no block above the boundary can miss the pair. A thread that finds
 * the boundary unsettled makes the cut itself, and does not wait. If the slot has been given to
 * another pair, the result may have UNSETTLED set, and is then above every number. */
static uint64_t settle_boundary(struct slot *slot, const struct hooks *hooks) {
    uint64_t boundary = slot->boundary;
    if (!(boundary & UNSETTLED) || slot->hooks != hooks) return boundary;
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the one in call_each */
    atomic_compare_exchange_strong(&slot->boundary, &boundary, numbers_cut());
    return slot->boundary;
}

static void call_each(void *context) {
    const struct event *event = context;
    /* Either this thread sees a new pair, or that pair's cut sees this block's number. */
    atomic_thread_fence(memory_order_seq_cst);
    for (struct slot *slot = slots; slot < slots + HOOKS_MAX; slot++) {
        const struct hooks *hooks = slot->hooks;
        if (!hooks || event->block.number <= settle_boundary(slot, hooks)) continue;
        sumac_hook_fn *hook = event->allocated ? hooks->on_alloc : hooks->on_free;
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

static struct slot *slot_with(const struct hooks *hooks) {
    for (struct slot *slot = slots; slot < slots + HOOKS_MAX; slot++)
        if (slot->hooks == hooks) return slot;
    return NULL;
}

/* A thread stores its block's number and then tests active_hooks, with no fence in between. After
 * this barrier, each thread either sees HOOK_GAME or has its number where a cut finds it. */
static bool reserve_slot(void) {
    os_lock(&tables_lock);
    bool has_room = installed_count < HOOKS_MAX;
    installed_count += has_room;
    set_active(HOOK_GAME, true);
    os_unlock(&tables_lock);
    if (has_room && !os_process_barrier()) os_wait_for_stores();
    return has_room;
}

bool hooks_add(struct hooks hooks) {
    KEEP_ERRNO();
    const struct hooks *kept = intern(&hooks, sizeof hooks);
    if (!kept || !reserve_slot()) return false;
    os_lock(&tables_lock);
    struct slot *slot = slot_with(NULL);
    slot->boundary = UNSETTLED | additions++;
    slot->hooks = kept;
    settle_boundary(slot, kept);
    os_unlock(&tables_lock);
    return true;
}

void hooks_remove(struct hooks hooks) {
    const struct hooks *kept = intern(&hooks, sizeof hooks);
    os_lock(&tables_lock);
    struct slot *slot = kept ? slot_with(kept) : NULL;
    if (slot) {
        slot->hooks = NULL;
        set_active(HOOK_GAME, --installed_count != 0);
    }
    os_unlock(&tables_lock);
}
