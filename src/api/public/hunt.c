/* The public functions of a leak hunt. They set the level, flag, count, check and look at blocks,
 * and write dumps and snapshots. */
#include "api/calls.h"
#include "api/mode.h"
#include "os/output.h"
#include "snapshot/save.h"
#include "stack/stack.h"
#include "track/blocks/live.h"
#include "track/blocks/visit.h"
#include "track/checks/check.h"
#include "track/core/site.h"
#include "track/hooks/hooks.h"

#include <inttypes.h>
#include <sumac/track.h>

_Static_assert((int)SUMAC_TRACK_OFF == LEVEL_OFF && (int)SUMAC_TRACK_SAMPLE == LEVEL_SAMPLE &&
                   (int)SUMAC_TRACK_LEAKS == LEVEL_LEAKS && (int)SUMAC_TRACK_FULL == LEVEL_FULL,
               "the public levels are the library's");

bool sumac_is_tracking(void) {
    return api_tracking();
}

sumac_tracking sumac_get_tracking(void) {
    return (sumac_tracking)api_level();
}

static bool refuse_level(int error, const char *reason) {
    os_message("sumac_set_tracking: %s, so nothing has changed", reason);
    errno = error;
    return false;
}

bool sumac_set_tracking(sumac_tracking level) {
    if ((unsigned)level >= LEVEL_COUNT) return refuse_level(EINVAL, "that is not a level");
    if (os_in_locked_section()) return refuse_level(EDEADLK, "this thread is inside Sumac");
    if (api_mode() == MODE_FORWARDING)
        return refuse_level(ENOTSUP, "a sanitizer, Valgrind or another copy of Sumac has the heap");
    os_measure_tls();
    int error = track_set_level((enum level)level);
    if (error)
        return refuse_level(error, error == ENOMEM ? "memory is exhausted"
                                                   : "this thread is inside Sumac");
    return true;
}

void sumac_flag_current_allocs(void) {
    sumac_flag_with_label(NULL);
}

void sumac_flag_with_label(const char *label) {
    if (api_tracking()) track_flag(label);
}

size_t sumac_count_unflagged_allocs(void) {
    return api_has_tracked() ? blocks_count_unflagged() : 0;
}

/* Returns whether tracking has started, and if not, says so. A programmer makes these calls by
 * hand, and must be told why nothing happens. */
static bool needs_tracking(const char *function) {
    if (api_has_tracked()) return true;
    os_message("%s: tracking is off. Run with SUMAC_OPTIONS=track=1", function);
    return false;
}

void sumac_set_break_alloc(uint64_t number) {
    char digits[24];
    struct text where = text_in(digits, sizeof digits);
    text_add(&where, "%" PRIu64, number);
    if (number ? needs_tracking(__func__) : api_has_tracked()) hooks_set_break(digits, 0);
}

bool sumac_set_break(const char *where, size_t expected_size) {
    if (!where && !api_has_tracked()) return true;
    return needs_tracking(__func__) && hooks_set_break(where, expected_size);
}

size_t sumac_check_heap(void) {
    return api_has_tracked() ? check_and_report(CALLER) : 0;
}

struct sumac_block sumac_block_info(const void *pointer) {
    struct block block;
    if (!api_has_tracked() || !blocks_find(pointer, &block)) return (struct sumac_block){0};
    return block_to_public(&block);
}

void sumac_print_block(const void *pointer) {
    if (needs_tracking(__func__)) blocks_print(pointer);
}

size_t sumac_site_stack(sumac_site site, void **frames, size_t capacity) {
    size_t count = 0;
    for (uint32_t stack = site_get(site)->stack; stack != STACK_EMPTY && count < capacity;) {
        struct stack_frame frame = stack_top(stack);
        uintptr_t bias = frame.module == STACK_NO_MODULE ? 0 : stack_module(frame.module)->bias;
        frames[count++] = (void *)(bias + frame.offset);
        stack = frame.caller;
    }
    return count;
}

bool sumac_visit_live_allocs(sumac_visitor_fn *visitor, void *context) {
    return visitor && api_has_tracked() && blocks_visit(false, visitor, context);
}

bool sumac_visit_unflagged_allocs(sumac_visitor_fn *visitor, void *context) {
    return visitor && api_has_tracked() && blocks_visit(true, visitor, context);
}

static int save(const char *function, const char *path, bool needs_tracking,
                struct save_request *request) {
    int error;
    if (needs_tracking && !api_has_tracked()) {
        os_message("%s: tracking is off, so nothing was written. Run with SUMAC_OPTIONS=track=1%s",
                   function,
                   request->flags & CONTROL_ONLY_UNFLAGGED ? ""
                                                           : ", or pass SUMAC_SNAPSHOT_UNTRACKED");
        error = ENOTSUP;
    } else if (api_mode() == MODE_FORWARDING) {
        os_message("%s: a sanitizer, Valgrind or another copy of Sumac has the heap, so nothing "
                   "was written",
                   function);
        error = ENOTSUP;
    } else if (!path || !*path) {
        os_message("%s: no path was given", function);
        error = EINVAL;
    } else {
        error = save_files(request);
    }
    if (error) errno = error;
    return error ? -1 : 0;
}

int sumac_dump_unflagged_allocs(const char *path) {
    struct save_request request = {.dump_path = path, .flags = CONTROL_ONLY_UNFLAGGED};
    return save(__func__, path, true, &request);
}

int sumac_write_snapshot(const char *path, unsigned flags) {
    struct save_request request = {.snapshot_path = path};
    if (!(flags & SUMAC_SNAPSHOT_NO_SCAN)) request.flags |= CONTROL_SCAN;
    if (flags & SUMAC_SNAPSHOT_CONTENTS) request.flags |= CONTROL_CONTENTS;
    return save(__func__, path, !(flags & SUMAC_SNAPSHOT_UNTRACKED), &request);
}
