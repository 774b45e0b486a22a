/* The usual way to capture a stack. Each thread keeps its previous stack, the trail. A capture
 * unwinds until it meets a frame of the trail, checks that the words from which that frame's
 * callers were found are unchanged, and then needs to hash only the few frames that are new.
 *
 * capture_quickly does that with no call, and leaves anything unusual to capture_carefully. That in
 * turn leaves to unwind.c the stacks that a trail cannot describe. */
#include "os/lock.h"
#include "os/map.h"
#include "stack/depot.h"
#include "stack/loader.h"
#include "stack/modules.h"
#include "stack/rules.h"
#include "stack/trail.h"
#include "stack/unwind.h"

#include <string.h>

struct walk {
    struct stack_position at;
    struct reach reach; /* which always includes at.sp, if only as an empty range */
};

enum progress { WALK_ON, WALK_ENDED, WALK_NEEDS_GENERAL };

static bool is_started;
static _Thread_local volatile bool is_capturing; /* seen by signal handlers */

void stack_start(void) {
    loader_start();
    is_started = rule_cache_start() && depot_start();
}

void stack_before_fork(void) {
    modules_before_fork();
    depot_before_fork();
}

void stack_after_fork(bool in_child) {
    depot_after_fork();
    modules_after_fork(in_child);
}

static struct trail *new_trail(void) {
    if (!is_started || os_in_locked_section()) return NULL;
    struct trail *trail = os_map_private(sizeof *trail);
    if (trail) trail_init(trail);
    return trail;
}

ALWAYS_INLINE uint32_t present_epoch(void) {
    return atomic_load_explicit(&modules_epoch, memory_order_relaxed);
}

ALWAYS_INLINE bool is_in_loader(uintptr_t caller) {
    return caller - loader_code_start < loader_code_size;
}

/* Makes sure that the thread has a trail, and that it is no older than the modules. */
static bool prepare(struct stack_thread *thread, uintptr_t caller) {
    stack_skip((const void *)caller);
    struct trail *trail = thread->trail;
    uint32_t epoch = present_epoch();
    if (trail && trail->epoch == epoch) return true;
    if (trail)
        memset(trail->recent_sites, 0, sizeof trail->recent_sites);
    else
        trail = thread->trail = new_trail();
    if (!trail) return false;
    trail->epoch = epoch;
    trail->innermost = trail->frames;
    return true;
}

ALWAYS_INLINE uint32_t intern(const struct frame *outermost, const struct frame *innermost) {
    uint32_t stack = depot_find(innermost->hash);
    return LIKELY(stack != STACK_EMPTY) ? stack : depot_add(outermost, innermost + 1 - outermost);
}

/* Interns the frames that a walk has found, leaving the trail as it is. */
static COLD uint32_t intern_found(struct frame *found, size_t count) {
    if (!count) return STACK_EMPTY;
    if (count > STACK_MAX_FRAMES) count = STACK_CUT_FRAMES;
    for (size_t i = 0; i < count / 2; i++) {
        struct frame inner = found[i];
        found[i] = found[count - 1 - i];
        found[count - 1 - i] = inner;
    }
    for (size_t i = 0; i < count; i++)
        found[i].hash = hash_push(i ? found[i - 1].hash : 0, found[i].hash);
    return intern(found, &found[count - 1]);
}

static COLD uint32_t capture_generally(struct trail *trail, uintptr_t caller, size_t capacity) {
    return intern_found(trail->found, unwind_stack(caller, trail->found, capacity));
}

/* Follows a plain rule whose frame is within reach. False, with nothing done, otherwise. */
ALWAYS_INLINE bool step_quickly(struct walk *walk, struct rule rule) {
    uintptr_t base = walk->at.sp;
    if (UNLIKELY(rule.kind != RULE_FROM_SP)) {
        base = walk->at.fp;
        if (UNLIKELY(rule.kind != RULE_FROM_FP || base < walk->at.sp || base > walk->reach.high))
            return false;
    }
    if (UNLIKELY((uint32_t)rule.cfa_offset > walk->reach.high - base)) return false;
    walk->at.sp = base + (uint32_t)rule.cfa_offset;
    walk->at.pc = arch_plain_address(reach_load(rule_return_address_slot(rule, walk->at.sp)));
    if (rule.fp_gap) walk->at.fp = reach_load(rule_plain_fp_slot(rule, walk->at.sp));
    return true;
}

/* The trail checks words without asking whether they can still be read. So on a stack that can go
 * away, it must hold nothing that was reached by a guess, nor a return address from the very start
 * of an OS page: a fiber may begin with nothing above its first frame. */
static enum progress step(struct walk *walk, struct rule rule) {
    if (rule_is_plain(rule) && step_quickly(walk, rule)) return WALK_ON;
    bool is_stray = rules_is_stray(rule, walk->at.sp);
    if (rule.kind == RULE_GENERAL || rule.fleeting) return WALK_NEEDS_GENERAL;
    if (is_stray && (walk->at.sp - 1) % REACH_UNIT < WORD) return WALK_NEEDS_GENERAL;
    if (is_stray && rule.kind != RULE_GUESSED) return WALK_ENDED;
    walk->reach.low = walk->at.sp;
    if (!rules_step(rule, &walk->at, &walk->reach)) return WALK_ENDED;
    if (is_stray) return WALK_NEEDS_GENERAL;
    if (walk->at.sp < walk->reach.low || walk->at.sp > walk->reach.high)
        walk->reach = (struct reach){walk->at.sp, walk->at.sp};
    return WALK_ON;
}

static bool leave_own_frames(struct walk *walk, uintptr_t caller) {
    for (int left = MOST_OWN_FRAMES; walk->at.pc != caller; left--)
        if (!left || step(walk, rules_find(walk->at.pc).rule) != WALK_ON) return false;
    return true;
}

ALWAYS_INLINE void note_found(struct frame *found, struct stack_position at,
                              struct return_site site) {
    found->at = at;
    found->hash = site.hash;
    found->rule = site.rule;
}

/* Copes with any frame, and with reaching the end of the stack before meeting the trail. */
static uint32_t capture_carefully(struct trail *trail, uintptr_t caller, struct walk walk) {
    const size_t capacity = COUNT_OF(trail->found);
    if (!leave_own_frames(&walk, caller)) return capture_generally(trail, caller, capacity);
    struct frame *old = trail->innermost, *found = trail->found;
    while (!trail_meets(trail, &old, &walk.at)) {
        struct return_site site = rules_find(walk.at.pc);
        if (site.rule.kind != RULE_NOT_CODE) note_found(found++, walk.at, site);
        if (found == trail->found + capacity) return intern_found(trail->found, capacity);
        enum progress progress = step(&walk, site.rule);
        if (progress == WALK_NEEDS_GENERAL) return capture_generally(trail, caller, capacity);
        if (progress == WALK_ON) continue;
        if (found == trail->found) return STACK_EMPTY;
        old = trail_restart(trail, --found);
        break;
    }
    if (!trail_has_room(trail, old, found))
        return capture_generally(trail, caller, STACK_CUT_FRAMES);
    return intern(trail->frames + 1, trail_join(trail, old, found));
}

ALWAYS_INLINE uint32_t end_capture(uint32_t stack) {
    atomic_signal_fence(memory_order_seq_cst);
    is_capturing = false;
    return stack;
}

static NOINLINE uint32_t capture_slowly(struct stack_thread *thread, uintptr_t caller) {
    if (!prepare(thread, caller)) return end_capture(STACK_EMPTY);
    struct walk walk = {thread->start, reach_around(thread->start.sp)};
    return end_capture(capture_carefully(thread->trail, caller, walk));
}

ALWAYS_INLINE uint64_t *recent_stack(struct trail *trail, uint64_t hash) {
    return &trail->recent_stacks[hash >> (64 - RECENT_STACK_BITS)];
}

static NOINLINE uint32_t intern_slowly(struct trail *trail) {
    uint64_t hash = trail->innermost->hash;
    uint32_t stack = intern(trail->frames + 1, trail->innermost);
    if (stack != STACK_EMPTY) *recent_stack(trail, hash) = depot_entry(hash, stack);
    return end_capture(stack);
}

/* False unless the rule is cached and plain. */
ALWAYS_INLINE bool look_up_quickly(struct trail *trail, uintptr_t pc, struct return_site *site) {
    struct recent_site *recent = &trail->recent_sites[pc % RECENT_SITES];
    if (UNLIKELY(recent->pc != pc)) {
        if (!rule_cache_find(pc, site) || !rule_is_plain(site->rule)) return false;
        *recent = (struct recent_site){pc, *site};
    }
    *site = recent->site;
    return true;
}

/* NULL, with the trail's frames unchanged, unless plain steps lead to one of them. */
ALWAYS_INLINE struct frame *capture_quickly(struct trail *trail, uintptr_t caller,
                                            struct walk walk) {
    struct return_site site;
    while (walk.at.pc != caller)
        if (!look_up_quickly(trail, walk.at.pc, &site) || !step_quickly(&walk, site.rule))
            return NULL;
    struct frame *old = trail->innermost, *found = trail->found;
    while (!trail_meets(trail, &old, &walk.at)) {
        if (UNLIKELY(!look_up_quickly(trail, walk.at.pc, &site))) return NULL;
        note_found(found++, walk.at, site);
        if (UNLIKELY(found == trail->found + STACK_MAX_FRAMES || !step_quickly(&walk, site.rule)))
            return NULL;
    }
    return LIKELY(trail_has_room(trail, old, found)) ? trail_join(trail, old, found) : NULL;
}

/* Every call here is a tail call, which leaves the walk all the registers. */
uint32_t stack_capture_from(struct stack_thread *thread, const void *caller, uintptr_t pc,
                            uintptr_t sp, uintptr_t fp) {
    if (UNLIKELY(is_capturing)) return STACK_EMPTY;
    is_capturing = true;
    atomic_signal_fence(memory_order_seq_cst);
    thread->start = (struct stack_position){pc, sp, fp};
    struct trail *trail = thread->trail;
    if (UNLIKELY(!trail || trail->epoch != present_epoch() || is_in_loader((uintptr_t)caller)))
        return capture_slowly(thread, (uintptr_t)caller);
    const struct frame *innermost = capture_quickly(
        trail, (uintptr_t)caller, (struct walk){{pc, sp, fp}, reach_known_around(sp)});
    if (UNLIKELY(!innermost)) return capture_slowly(thread, (uintptr_t)caller);
    uint32_t stack;
    if (LIKELY(depot_entry_is_for(*recent_stack(trail, innermost->hash), innermost->hash, &stack)))
        return end_capture(stack);
    return intern_slowly(trail);
}

void stack_skip(const void *caller) {
    if (is_in_loader((uintptr_t)caller) && is_started) modules_on_loader_call();
}

uint32_t stack_of_one_frame(const void *caller) {
    struct frame frame = {.at.pc = (uintptr_t)caller};
    frame.hash = hash_push(0, rules_find(frame.at.pc).hash);
    return intern(&frame, &frame);
}
