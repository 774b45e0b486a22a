/* The usual way to capture a stack. Each thread keeps its previous stack, the trail. A capture
 * unwinds until it meets a frame of the trail, checks that the words from which that frame's
 * callers were found are unchanged, and then needs to hash only the few frames that are new. */
#include "os/lock.h"
#include "os/map.h"
#include "stack/depot.h"
#include "stack/hash.h"
#include "stack/loader.h"
#include "stack/modules.h"
#include "stack/rules.h"
#include "stack/unwind.h"

/* A word of the stack, and what it held. */
struct check {
    uintptr_t address, value;
};

/* For each frame: the return address, and at times the frame pointer and the stack pointer. */
enum { CHECKS_PER_FRAME = 3 };

struct trail {
    uint32_t epoch;
    struct frame *innermost;
    /* Outermost first, after a root whose sp is above any frame's. */
    struct frame frames[1 + STACK_MAX_FRAMES];
    /* Outermost first, after one that always fails. */
    struct check checks[1 + STACK_MAX_FRAMES * CHECKS_PER_FRAME];
    /* What the present walk has found, innermost first. One more than fits shows a deep stack. */
    struct frame found[STACK_MAX_FRAMES + 1];
};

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
    if (!trail) return NULL;
    trail->checks[0] = (struct check){.address = (uintptr_t)&trail->checks[0].address, .value = 0};
    trail->frames[0] = (struct frame){.at.sp = UINTPTR_MAX, .checks = trail->checks};
    return trail;
}

/* Makes sure that the thread has a trail, and that it is no older than the modules. */
static COLD bool prepare(struct stack_thread *thread, bool called_by_loader) {
    if (called_by_loader && is_started) modules_on_loader_call();
    if (!thread->trail) thread->trail = new_trail();
    if (!thread->trail) return false;
    thread->trail->epoch = atomic_load_explicit(&modules_epoch, memory_order_relaxed);
    thread->trail->innermost = thread->trail->frames;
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

ALWAYS_INLINE struct return_site look_up(uintptr_t pc) {
    struct return_site site;
    if (LIKELY(rule_entry_read(rule_cache_home(pc), &site) == pc)) return site;
    return rules_find(pc);
}

/* Follows an ordinary rule whose frame is within reach. False, with nothing done, otherwise. */
ALWAYS_INLINE bool step_quickly(struct walk *walk, struct rule rule) {
    uintptr_t base = walk->at.sp;
    if (UNLIKELY(rule.doubtful || rule.fleeting)) return false;
    if (rule.kind != RULE_FROM_SP) {
        base = walk->at.fp;
        if (UNLIKELY(rule.kind != RULE_FROM_FP || base < walk->at.sp || base > walk->reach.high))
            return false;
    }
    if (UNLIKELY((uint32_t)rule.cfa_offset > walk->reach.high - base)) return false;
    walk->at.sp = base + (uint32_t)rule.cfa_offset;
    walk->at.pc = arch_plain_address(reach_load(rule_return_address_slot(rule, walk->at.sp)));
    if (rule.fp_slot) walk->at.fp = reach_load(walk->at.sp - rule.fp_slot * WORD);
    return true;
}

/* The trail checks words without asking whether they can still be read. So on a stack that can go
 * away, it must hold nothing that was reached by a guess, nor a return address from the very start
 * of an OS page: a fiber may begin with nothing above its first frame. */
static NOINLINE enum progress step_carefully(struct walk *walk, struct rule rule) {
    bool is_stray = rules_is_stray(rule, walk->at.sp);
    if (rule.kind == RULE_GENERAL || rule.fleeting) return WALK_NEEDS_GENERAL;
    if (is_stray && (walk->at.sp - 1) % REACH_UNIT < WORD) return WALK_NEEDS_GENERAL;
    if (is_stray && rule.kind != RULE_GUESSED) return WALK_ENDED;
    if (!rules_step(rule, &walk->at, &walk->reach)) return WALK_ENDED;
    if (is_stray) return WALK_NEEDS_GENERAL;
    if (walk->at.sp < walk->reach.low || walk->at.sp > walk->reach.high)
        walk->reach = (struct reach){walk->at.sp, walk->at.sp};
    return WALK_ON;
}

/* The copy keeps the walk itself in registers. */
ALWAYS_INLINE enum progress step(struct walk *walk, struct rule rule) {
    if (LIKELY(step_quickly(walk, rule))) return WALK_ON;
    struct walk copy = {walk->at, {walk->at.sp, walk->reach.high}};
    enum progress progress = step_carefully(&copy, rule);
    *walk = copy;
    return progress;
}

ALWAYS_INLINE bool leave_own_frames(struct walk *walk, uintptr_t caller) {
    for (int left = MOST_OWN_FRAMES; walk->at.pc != caller; left--)
        if (!left || step(walk, look_up(walk->at.pc).rule) != WALK_ON) return false;
    return true;
}

ALWAYS_INLINE bool is_same_frame(const struct frame *old, const struct stack_position *at) {
    return old->at.sp == at->sp && old->at.pc == at->pc && (!old->needs_fp || old->at.fp == at->fp);
}

ALWAYS_INLINE bool holds(const struct check *check) {
    return reach_load(check->address) == check->value;
}

/* Goes outwards and stops at the first change, so it reads only what unwinding would read. */
ALWAYS_INLINE const struct check *first_failure(const struct check *check) {
    for (;; check -= 4) {
        if (!holds(check)) return check;
        if (!holds(check - 1)) return check - 1;
        if (!holds(check - 2)) return check - 2;
        if (!holds(check - 3)) return check - 3;
    }
}

/* Moves *old outwards past the frames that the walk has left behind, or that turn out to have other
 * callers now. Returns whether the walk stands on it, with all its callers confirmed. */
ALWAYS_INLINE bool meets_trail(const struct trail *trail, struct frame **old,
                               const struct stack_position *at) {
    while ((*old)->at.sp < at->sp) --*old;
    if (!is_same_frame(*old, at)) return false;
    const struct check *failure = first_failure((*old)->checks);
    if (LIKELY(failure == trail->checks)) return true;
    while ((*old)->checks >= failure) --*old;
    return false;
}

ALWAYS_INLINE struct check *add_check(struct check *last, uintptr_t address) {
    last[1] = (struct check){address, reach_load(address)};
    return last + 1;
}

/* Puts a frame that was just found on the trail, after its caller. */
ALWAYS_INLINE void extend(struct frame *caller, const struct frame *found, bool has_caller) {
    struct rule rule = found->rule;
    struct check *checks = caller->checks;
    bool needs_fp = caller->needs_fp;
    if (has_caller) {
        if (needs_fp && rule.fp_slot) {
            checks = add_check(checks, rule_fp_slot(rule, found->at.fp, caller->at.sp));
            needs_fp = false;
        }
        checks = add_check(checks, rule_return_address_slot(rule, caller->at.sp));
        if (UNLIKELY(rule.kind == RULE_REALIGNED))
            checks = add_check(checks, found->at.fp + (uintptr_t)(intptr_t)rule.cfa_offset);
    }
    caller[1].at = found->at;
    caller[1].hash = hash_push(caller->hash, found->hash);
    caller[1].checks = checks;
    caller[1].needs_fp = needs_fp || (rule.kind != RULE_FROM_SP && rule.kind != RULE_OUTERMOST);
}

/* The walk has met the trail at `old`, or ended and `old` is the root. */
ALWAYS_INLINE uint32_t finish(struct trail *trail, struct frame *old, const struct frame *found_end,
                              uintptr_t caller) {
    if (UNLIKELY(old == trail->frames)) {
        if (found_end == trail->found) return STACK_EMPTY;
        if (found_end - trail->found <= STACK_MAX_FRAMES) extend(old++, --found_end, false);
    }
    if (UNLIKELY((old - trail->frames) + (found_end - trail->found) > STACK_MAX_FRAMES)) {
        trail->innermost = old;
        return capture_generally(trail, caller, STACK_CUT_FRAMES);
    }
    while (found_end != trail->found) extend(old++, --found_end, true);
    trail->innermost = old;
    return intern(trail->frames + 1, old);
}

ALWAYS_INLINE uint32_t capture(struct trail *trail, uintptr_t caller, struct walk walk) {
    if (UNLIKELY(!leave_own_frames(&walk, caller)))
        return capture_generally(trail, caller, COUNT_OF(trail->found));
    struct frame *old = trail->innermost;
    struct frame *found = trail->found;
    while (!meets_trail(trail, &old, &walk.at)) {
        struct return_site site = look_up(walk.at.pc);
        if (UNLIKELY(found == trail->found + COUNT_OF(trail->found)))
            return intern_found(trail->found, COUNT_OF(trail->found));
        found->at = walk.at;
        found->hash = site.hash;
        found->rule = site.rule;
        found++;
        enum progress progress = step(&walk, site.rule);
        if (LIKELY(progress == WALK_ON)) continue;
        if (progress == WALK_NEEDS_GENERAL)
            return capture_generally(trail, caller, COUNT_OF(trail->found));
        if (site.rule.kind == RULE_NOT_CODE || !site.rule.kind) found--;
        old = trail->frames;
        break;
    }
    return finish(trail, old, found, caller);
}

uint32_t stack_capture_from(struct stack_thread *thread, const void *caller, uintptr_t pc,
                            uintptr_t sp, uintptr_t fp) {
    if (UNLIKELY(is_capturing)) return STACK_EMPTY;
    is_capturing = true;
    atomic_signal_fence(memory_order_seq_cst);
    bool called_by_loader = (uintptr_t)caller - loader_code_start < loader_code_size;
    bool is_ready =
        !called_by_loader && thread->trail &&
        thread->trail->epoch == atomic_load_explicit(&modules_epoch, memory_order_relaxed);
    uint32_t stack = STACK_EMPTY;
    if (LIKELY(is_ready) || prepare(thread, called_by_loader))
        stack = capture(thread->trail, (uintptr_t)caller,
                        (struct walk){{pc, sp, fp}, reach_around(sp)});
    atomic_signal_fence(memory_order_seq_cst);
    is_capturing = false;
    return stack;
}

uint32_t stack_of_one_frame(const void *caller) {
    struct frame frame = {.at.pc = (uintptr_t)caller};
    frame.hash = hash_push(0, look_up(frame.at.pc).hash);
    return intern(&frame, &frame);
}
