/* The usual way to capture a stack:
 *
 * - The first time that a return address is seen, its row of .eh_frame is reduced to a one-word
 *   rule, which all threads share (rules.h).
 * - Each thread keeps its previous stack (previous.h). A capture unwinds only until it meets a
 *   frame of that stack. It then checks that the words from which that frame's callers were found
 *   are unchanged.
 * - Only the few new frames are hashed, and the hash finds the stack in the depot.
 *
 * capture_quickly does all that without making a call, and leaves anything unusual to
 * capture_any_frames. A stack that cannot be kept as a previous stack, such as one with a signal
 * frame, goes to unwind.c. */
#include "os/private_map.h"
#include "stack/depot.h"
#include "stack/modules/loader.h"
#include "stack/modules/modules.h"
#include "stack/previous.h"
#include "stack/rules.h"
#include "stack/unwind.h"

#include <string.h>

struct walk {
    struct stack_position at;
    struct readable_range readable; /* always includes at.sp, if only as an empty range */
};

enum progress { WALK_ON, WALK_ENDED, WALK_NEEDS_GENERAL };

static bool is_started;
static _Thread_local volatile bool is_capturing; /* seen by signal handlers */

bool stack_start_unwinder(void) {
    loader_start();
    return rule_cache_start();
}

bool stack_start(size_t budget) {
    return is_started = stack_start_unwinder() && depot_start(budget);
}

void stack_expect_every_allocation(bool every, bool is_process_malloc) {
    modules_watch_loader(every);
    if (every && is_process_malloc) modules_on_loader_call();
}

void stack_after_fork(void) {
    modules_after_fork();
}

static struct previous_stack *new_previous_stack(void) {
    if (!is_started) return NULL;
    struct previous_stack *previous = os_map_private(sizeof *previous);
    if (previous) previous_init(previous);
    return previous;
}

ALWAYS_INLINE uint32_t present_epoch(void) {
    return atomic_load_explicit(&modules_epoch, memory_order_relaxed);
}

ALWAYS_INLINE bool is_in_loader(uintptr_t caller) {
    return caller - loader_code_start < loader_code_size;
}

/* Makes sure that the thread has a previous stack, and clears it if the modules have changed. */
static bool prepare(struct stack_thread *thread, uintptr_t caller) {
    stack_skip((const void *)caller);
    struct previous_stack *previous = thread->previous;
    uint32_t epoch = present_epoch();
    if (previous && previous->epoch == epoch) return true;
    if (previous)
        memset(previous->recent_sites, 0, sizeof previous->recent_sites);
    else
        previous = thread->previous = new_previous_stack();
    if (!previous) return false;
    previous->epoch = epoch;
    previous->innermost = previous->frames;
    return true;
}

ALWAYS_INLINE uint32_t intern(const struct frame *outermost, const struct frame *innermost) {
    uint32_t stack = depot_find(innermost->hash);
    return LIKELY(stack != STACK_EMPTY) ? stack : depot_add(outermost, innermost + 1 - outermost);
}

/* Interns the frames that a walk has found, without changing the previous stack. */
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

static COLD uint32_t intern_unkept(struct previous_stack *previous, size_t count) {
    previous->unkept = count > STACK_MAX_FRAMES ? STACK_CUT_FRAMES : count;
    return intern_found(previous->found, count);
}

static COLD uint32_t capture_by_unwinding(struct previous_stack *previous, uintptr_t caller,
                                          size_t capacity) {
    return intern_unkept(previous, unwind_stack(caller, previous->found, capacity));
}

/* Follows a plain rule whose frame is known to be readable. Otherwise returns false, having done
 * nothing. */
ALWAYS_INLINE bool step_quickly(struct walk *walk, struct rule rule) {
    uintptr_t base = walk->at.sp;
    if (UNLIKELY(rule.kind != RULE_FROM_SP)) {
        base = walk->at.fp;
        if (UNLIKELY(rule.kind != RULE_FROM_FP || base < walk->at.sp || base > walk->readable.high))
            return false;
    }
    if (UNLIKELY((uint32_t)rule.cfa_offset > walk->readable.high - base)) return false;
    walk->at.sp = base + (uint32_t)rule.cfa_offset;
    walk->at.pc = arch_plain_address(readable_load(rule_return_address_slot(rule, walk->at.sp)));
    if (rule.fp_gap) walk->at.fp = readable_load(rule_plain_fp_slot(rule, walk->at.sp));
    return true;
}

/* Takes one step by any rule.
 *
 * Later captures read the previous stack's words without asking whether they are still mapped, and
 * a fiber's stack can be freed. So two kinds of frame on a fiber's stack are left to the general
 * walk, and are not kept. One is a frame that was found by a guess. The other has its return
 * address at the very start of an OS page, since nothing need be mapped above a fiber's first
 * frame. */
static enum progress step(struct walk *walk, struct rule rule) {
    if (rule_is_plain(rule) && step_quickly(walk, rule)) return WALK_ON;
    bool may_be_fiber_start = rules_may_be_fiber_start(rule, walk->at.sp);
    if (rule.kind == RULE_GENERAL || rule.unloadable) return WALK_NEEDS_GENERAL;
    if (may_be_fiber_start && (walk->at.sp - 1) % MIN_OS_PAGE < WORD) return WALK_NEEDS_GENERAL;
    if (may_be_fiber_start && rule.kind != RULE_GUESSED) return WALK_ENDED;
    walk->readable.low = walk->at.sp;
    if (!rules_step(rule, &walk->at, &walk->readable)) return WALK_ENDED;
    if (may_be_fiber_start) return WALK_NEEDS_GENERAL;
    if (walk->at.sp < walk->readable.low || walk->at.sp > walk->readable.high)
        walk->readable = (struct readable_range){walk->at.sp, walk->at.sp};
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

/* Handles every kind of rule, and a stack that shares no frame with the previous one. */
static uint32_t capture_any_frames(struct previous_stack *previous, uintptr_t caller,
                                   struct walk walk) {
    const size_t capacity = COUNT_OF(previous->found);
    if (!leave_own_frames(&walk, caller)) return capture_by_unwinding(previous, caller, capacity);
    struct frame *old = previous->innermost, *found = previous->found;
    while (!previous_meets(previous, &old, &walk.at)) {
        struct return_site site = rules_find(walk.at.pc);
        if (site.rule.kind != RULE_NOT_CODE) note_found(found++, walk.at, site);
        if (found == previous->found + capacity) return intern_unkept(previous, capacity);
        enum progress progress = step(&walk, site.rule);
        if (progress == WALK_NEEDS_GENERAL) return capture_by_unwinding(previous, caller, capacity);
        if (progress == WALK_ON) continue;
        if (found == previous->found) return STACK_EMPTY;
        old = previous_restart(previous, --found);
        break;
    }
    if (!previous_has_room(previous, old, found))
        return capture_by_unwinding(previous, caller, STACK_CUT_FRAMES);
    return intern(previous->frames + 1, previous_join(previous, old, found));
}

ALWAYS_INLINE uint32_t end_capture(uint32_t stack) {
    atomic_signal_fence(memory_order_seq_cst);
    is_capturing = false;
    return stack;
}

static NOINLINE uint32_t capture_slowly(struct stack_thread *thread, uintptr_t caller) {
    if (!prepare(thread, caller)) return end_capture(STACK_EMPTY);
    struct walk walk = {thread->start, readable_around(thread->start.sp)};
    return end_capture(capture_any_frames(thread->previous, caller, walk));
}

ALWAYS_INLINE uint64_t *recent_stack(struct previous_stack *previous, uint64_t hash) {
    return &previous->recent_stacks[hash >> (64 - RECENT_STACK_BITS)];
}

static NOINLINE uint32_t intern_slowly(struct previous_stack *previous) {
    uint64_t hash = previous->innermost->hash;
    uint32_t stack = intern(previous->frames + 1, previous->innermost);
    if (stack != STACK_EMPTY) *recent_stack(previous, hash) = depot_entry(hash, stack);
    return end_capture(stack);
}

/* False unless the rule is cached and plain. */
ALWAYS_INLINE bool look_up_quickly(struct previous_stack *previous, uintptr_t pc,
                                   struct return_site *site) {
    struct recent_site *recent = &previous->recent_sites[pc % RECENT_SITES];
    if (UNLIKELY(recent->pc != pc)) {
        if (!rule_cache_find(pc, site) || !rule_is_plain(site->rule)) return false;
        *recent = (struct recent_site){pc, *site};
    }
    *site = recent->site;
    return true;
}

/* Returns the innermost frame of the updated previous stack. Returns NULL, having changed no frame,
 * unless plain rules lead to a frame of the previous stack. */
ALWAYS_INLINE struct frame *capture_quickly(struct previous_stack *previous, uintptr_t caller,
                                            struct walk walk) {
    struct return_site site;
    while (walk.at.pc != caller)
        if (!look_up_quickly(previous, walk.at.pc, &site) || !step_quickly(&walk, site.rule))
            return NULL;
    struct frame *old = previous->innermost, *found = previous->found;
    while (!previous_meets(previous, &old, &walk.at)) {
        if (UNLIKELY(!look_up_quickly(previous, walk.at.pc, &site))) return NULL;
        note_found(found++, walk.at, site);
        if (UNLIKELY(found == previous->found + STACK_MAX_FRAMES ||
                     !step_quickly(&walk, site.rule)))
            return NULL;
    }
    return LIKELY(previous_has_room(previous, old, found)) ? previous_join(previous, old, found)
                                                           : NULL;
}

/* Every call here is a tail call, so the walk can use all the registers. */
uint32_t stack_capture_from(struct stack_thread *thread, const void *caller, uintptr_t pc,
                            uintptr_t sp, uintptr_t fp) {
    if (UNLIKELY(is_capturing)) return STACK_EMPTY;
    is_capturing = true;
    atomic_signal_fence(memory_order_seq_cst);
    thread->start = (struct stack_position){pc, sp, fp};
    struct previous_stack *previous = thread->previous;
    if (UNLIKELY(!previous || previous->epoch != present_epoch() ||
                 is_in_loader((uintptr_t)caller)))
        return capture_slowly(thread, (uintptr_t)caller);
    const struct frame *innermost = capture_quickly(
        previous, (uintptr_t)caller, (struct walk){{pc, sp, fp}, readable_known_around(sp)});
    if (UNLIKELY(!innermost)) return capture_slowly(thread, (uintptr_t)caller);
    uint32_t stack;
    if (LIKELY(
            depot_entry_is_for(*recent_stack(previous, innermost->hash), innermost->hash, &stack)))
        return end_capture(stack);
    return intern_slowly(previous);
}

ALWAYS_INLINE bool step_to_caller(struct walk *walk) {
    struct return_site site;
    if (LIKELY(rule_cache_find(walk->at.pc, &site) && rule_is_plain(site.rule) &&
               step_quickly(walk, site.rule)))
        return true;
    struct walk slow = *walk; /* so that `walk` can stay in registers */
    if (!rules_step(rules_find(slow.at.pc).rule, &slow.at, &slow.readable)) return false;
    *walk = (struct walk){slow.at, readable_around(slow.at.sp)};
    return true;
}

NOINLINE void stack_each_caller(const void *caller, bool (*visit)(uintptr_t address, void *context),
                                void *context) {
    struct stack_position start = stack_position_nearby();
    struct walk walk = {start, readable_known_around(start.sp)};
    for (int left = MOST_OWN_FRAMES; walk.at.pc != (uintptr_t)caller; left--)
        if (!left || !step_to_caller(&walk)) return;
    while (step_to_caller(&walk) && visit(walk.at.pc, context)) continue;
}

void stack_skip(const void *caller) {
    if (is_in_loader((uintptr_t)caller) && is_started) modules_on_loader_call();
}

uint32_t stack_of_interrupted(const struct saved_registers *saved, bool is_bad_call) {
    struct frame found[STACK_MAX_FRAMES + 1];
    if (!is_started) return STACK_EMPTY;
    return intern_found(found, unwind_interrupted(saved, is_bad_call, found, COUNT_OF(found)));
}

uint32_t stack_of_one_frame(const void *caller) {
    struct frame frame = {.at.pc = (uintptr_t)caller};
    frame.hash = hash_push(0, rules_find(frame.at.pc).hash);
    return intern(&frame, &frame);
}
