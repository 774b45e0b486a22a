#include "track/blocks/crash_notes.h"

#include "os/map.h"
#include "os/signals/actions.h"
#include "stack/unwind.h"
#include "track/blocks/live.h"

enum {
    ABORT_FRAMES = 5,        /* from the system call that raises a signal, to abort */
    DIVERSION_SIZE = 2 * KB, /* the most that Mono's handler pushes: a copy of the registers */
};

struct crash_record last_crash;

static bool is_in_abort(const struct frame *frames, size_t count) {
    for (size_t i = 0; i < min_size(count, ABORT_FRAMES); i++)
        if (signals_is_in_abort(frames[i].at.pc)) return true;
    return false;
}

/* Mono's handler edits the signal's context and returns, so that Mono's crash routine seems to be
 * called from the faulting instruction. Such a frame has the fault's pc, and a stack pointer a
 * little below the fault's. A real call from that pc would not. */
static bool is_diverted_from(const struct crash *fault, const struct frame *frame) {
    return fault && fault->code > 0 && frame->at.pc == fault->registers.pc &&
           fault->registers.sp - frame->at.sp - 1 < DIVERSION_SIZE;
}

/* The search stops at the handler of a signal such as SIGTERM, which has its own reason to end the
 * process. That signal may have interrupted a crash handler that was about to recover. */
bool crash_notes_find_cause(const struct ending *ending, struct crash *cause) {
    struct frame frames[STACK_MAX_FRAMES];
    bool is_found = ending->signal != NULL;
    size_t count = unwind_interrupted(ending->where, is_found && crash_is_bad_call(ending->signal),
                                      frames, COUNT_OF(frames));
    if (ending->only_in_abort && !is_in_abort(frames, count)) return false;
    if (is_found) *cause = *ending->signal;
    for (size_t i = 0; i < count; i++) {
        enum frame_kind kind = signals_examine_frame(frames[i].at.pc, frames[i].at.sp, cause);
        if (kind == FRAME_OF_OTHER_SIGNAL) break;
        is_found |= kind == FRAME_OF_CRASH;
        if (ending->signal && is_diverted_from(signals_last_handled(), &frames[i]))
            *cause = *signals_last_handled();
    }
    return is_found;
}

static uint32_t site_of(const struct crash *crash) {
    return site_add_for_stack(stack_of_interrupted(&crash->registers, crash_is_bad_call(crash)));
}

static void explain(const struct crash_scene *scene, const void *pointer, const char *subject,
                    struct explanation *explanation) {
    (void)scene;
    blocks_explain(pointer, subject, explanation);
}

static bool is_readable(const struct crash_scene *scene, uintptr_t address) {
    (void)scene;
    return os_is_readable(align_down(address, os_page_size()));
}

void crash_notes_write(const struct crash *crash, const struct ending *ending,
                       struct crash_notes *story) {
    struct crash_scene scene = {&own_tracker, crash, site_of(crash), .explain = explain,
                                is_readable};
    if (ending->signal && ending->signal->code > 0 && ending->where->sp != crash->registers.sp) {
        scene.second_signal = ending->signal->signal;
        scene.second_site = site_of(ending->signal);
    }
    crash_story_write(&scene, story);
}

void crash_notes_record(const struct crash *crash, struct crash_record *record) {
    struct frame frames[COUNT_OF(record->frames)];
    record->depth =
        unwind_interrupted(&crash->registers, crash_is_bad_call(crash), frames, COUNT_OF(frames));
    for (size_t i = 0; i < record->depth; i++) record->frames[i] = frames[i].at.pc;
    record->crash = *crash;
}
