/* The public functions that flag, count, check and look at blocks. */
#include "api/calls.h"
#include "api/mode.h"
#include "stack/stack.h"
#include "track/blocks/live.h"
#include "track/blocks/print.h"
#include "track/blocks/visit.h"
#include "track/checks/check.h"
#include "track/core/flag.h"
#include "track/core/site.h"
#include "track/hooks/hooks.h"

#include <inttypes.h>
#include <sumac/track.h>

bool sumac_is_tracking(void) {
    return api_tracking();
}

void sumac_flag_current_allocs(void) {
    sumac_flag_with_label(NULL);
}

void sumac_flag_with_label(const char *label) {
    if (api_tracking()) flag_now(label);
}

size_t sumac_count_unflagged_allocs(void) {
    return api_tracking() ? blocks_count_unflagged() : 0;
}

/* For the calls that a programmer makes by hand, who must be told why nothing happens. */
static bool needs_tracking(const char *function) {
    if (api_tracking()) return true;
    os_message("%s: tracking is off. Run with SUMAC_OPTIONS=track=1", function);
    return false;
}

void sumac_set_break_alloc(uint64_t number) {
    char digits[24];
    struct text where = text_in(digits, sizeof digits);
    text_add(&where, "%" PRIu64, number);
    if (number ? needs_tracking(__func__) : api_tracking()) hooks_set_break(digits, 0);
}

bool sumac_set_break(const char *where, size_t expected_size) {
    if (!where && !api_tracking()) return true;
    return needs_tracking(__func__) && hooks_set_break(where, expected_size);
}

size_t sumac_check_heap(void) {
    return api_tracking() ? check_and_report(CALLER) : 0;
}

struct sumac_block sumac_block_info(const void *pointer) {
    struct block block;
    if (!api_tracking() || !blocks_find(pointer, &block)) return (struct sumac_block){0};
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
    return visitor && api_tracking() && blocks_visit(false, visitor, context);
}

bool sumac_visit_unflagged_allocs(sumac_visitor_fn *visitor, void *context) {
    return visitor && api_tracking() && blocks_visit(true, visitor, context);
}
