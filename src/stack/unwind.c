#include "stack/unwind.h"

#include "os/process/registers.h"
#include "stack/rules.h"

struct walk {
    struct registers frame;
    struct readable_range readable;
    /* Rules recover only sp and fp. If a row needs more, the walk is repeated with rows alone. */
    bool rows_only;
    bool needs_rows;
    bool was_interrupted; /* this frame is where a signal arrived, not at a call */
};

static bool step_by_rule(struct walk *walk, struct rule rule) {
    struct registers *frame = &walk->frame;
    struct stack_position position = {.pc = frame->pc, .sp = frame->value[ARCH_SP]};
    registers_get(frame, ARCH_FP, &position.fp);
    if (!rules_step(rule, &position, &walk->readable)) return false;
    frame->pc = position.pc;
    frame->known = 0;
    registers_set(frame, ARCH_SP, position.sp);
    registers_set(frame, ARCH_FP, position.fp);
    return true;
}

static NOINLINE bool step_by_row(struct walk *walk) {
    struct registers *frame = &walk->frame;
    walk->was_interrupted = arch_is_signal_return(frame->pc);
    if (walk->was_interrupted) return arch_leave_signal_frame(frame, &walk->readable);
    struct cfi_row row;
    uintptr_t pc = frame->pc, sp = frame->value[ARCH_SP];
    if (!rules_find_row(pc, &row)) return false;
    walk->was_interrupted = row.is_signal_frame;
    walk->needs_rows = !cfi_step(&row, frame, &walk->readable);
    /* A row may lead to any address, as when it switches stacks, but it must make progress. */
    return !walk->needs_rows && (frame->pc != pc || frame->value[ARCH_SP] != sp);
}

static bool step(struct walk *walk, struct rule rule) {
    if (rule.kind == RULE_GENERAL) return step_by_row(walk);
    bool has_row = rule.kind != RULE_GUESSED && rule.kind != RULE_OUTERMOST;
    if (has_row && !walk->was_interrupted &&
        rules_may_be_fiber_start(rule, walk->frame.value[ARCH_SP]))
        return false;
    if (has_row && walk->rows_only) return step_by_row(walk);
    walk->was_interrupted = false;
    return step_by_rule(walk, rule);
}

static bool leave_own_frames(struct walk *walk, uintptr_t caller) {
    for (int left = MOST_OWN_FRAMES; walk->frame.pc != caller; left--)
        if (!left || !step(walk, rules_find(walk->frame.pc).rule)) return false;
    return true;
}

static size_t list_frames(struct walk *walk, struct frame *frames, size_t capacity) {
    for (size_t count = 0;;) {
        struct return_site site = rules_find(walk->frame.pc);
        if (site.rule.kind == RULE_NOT_CODE) return count;
        frames[count].at.pc = walk->frame.pc;
        frames[count].at.sp = walk->frame.value[ARCH_SP];
        frames[count].hash = site.hash;
        if (++count == capacity || !step(walk, site.rule)) return count;
    }
}

static NOINLINE size_t walk_from_here(struct walk *walk, uintptr_t caller, struct frame *frames,
                                      size_t capacity) {
    arch_save_registers(&walk->frame);
    walk->readable = readable_around(walk->frame.value[ARCH_SP]);
    /* If Sumac's own frames cannot be unwound, the stack is just the caller. */
    if (!leave_own_frames(walk, caller)) {
        walk->frame.pc = caller;
        capacity = 1;
    }
    return list_frames(walk, frames, capacity);
}

size_t unwind_stack(uintptr_t caller, struct frame *frames, size_t capacity) {
    struct walk walk = {0};
    size_t count = walk_from_here(&walk, caller, frames, capacity);
    if (!walk.needs_rows) return count;
    walk = (struct walk){.rows_only = true};
    return walk_from_here(&walk, caller, frames, capacity);
}

/* After a call through a bad pointer, the return address is still where the call put it. */
static void leave_bad_call(struct walk *walk) {
    struct registers *frame = &walk->frame;
    walk->was_interrupted = false;
    if (!ARCH_CALL_PUSHES)
        frame->pc = arch_plain_address(frame->value[ARCH_RETURN]);
    else if (readable_read(&walk->readable, frame->value[ARCH_SP], &frame->pc))
        frame->value[ARCH_SP] += WORD;
}

size_t unwind_interrupted(const struct saved_registers *saved, bool is_bad_call,
                          struct frame *frames, size_t capacity) {
    /* An interrupted frame has the form of a return address. */
    struct walk walk = {.frame.pc = saved->pc + 1,
                        .readable = readable_around(saved->sp),
                        .rows_only = true,
                        .was_interrupted = true};
    for (unsigned i = 0; i < GENERAL_REGISTERS; i++) registers_set(&walk.frame, i, saved->value[i]);
    if (is_bad_call) leave_bad_call(&walk);
    return list_frames(&walk, frames, capacity);
}
