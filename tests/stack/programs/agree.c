#include "agree.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>

enum { MOST_FRAMES = STACK_MAX_FRAMES + 64 };

void agree_start(void) {
    void *frame;
    backtrace(&frame, 1);
}

size_t depth_of(uint32_t stack) {
    size_t depth = 0;
    for (; stack != STACK_EMPTY; stack = stack_top(stack).caller) depth++;
    return depth;
}

uintptr_t address_of(struct stack_frame frame) {
    return frame.module == STACK_NO_MODULE ? 0 : stack_module(frame.module)->bias + frame.offset;
}

/* Where a signal arrived, backtrace() gives the instruction itself and Sumac one byte more. */
static bool is_frame_at(struct stack_frame frame, char *address) {
    if (address_of(frame) - (uintptr_t)address <= 1) return true;
    Dl_info info;
    struct link_map *map;
    if (!dladdr1(address - 1, &info, (void **)&map, RTLD_DL_LINKMAP))
        return frame.module == STACK_NO_MODULE;
    return frame.module != STACK_NO_MODULE && map->l_addr + frame.offset - (uintptr_t)address <= 1;
}

static void print_both(uint32_t stack, void **expected, size_t count) {
    fprintf(stderr, "backtrace() found:\n");
    backtrace_symbols_fd(expected, (int)count, 2);
    fprintf(stderr, "Sumac found:\n");
    for (; stack != STACK_EMPTY; stack = stack_top(stack).caller) {
        struct stack_frame frame = stack_top(stack);
        const char *path = address_of(frame) ? stack_module(frame.module)->path : "generated";
        fprintf(stderr, "%s(+%#zx)[%#zx]\n", path, (size_t)frame.offset, (size_t)address_of(frame));
    }
}

static enum agreement compare(uint32_t stack, void **expected, size_t count) {
    if (count > STACK_MAX_FRAMES) count = STACK_CUT_FRAMES;
    for (size_t i = 0; i < count; i++, stack = stack_top(stack).caller)
        if (stack == STACK_EMPTY || !is_frame_at(stack_top(stack), expected[i])) return DIFFERS;
    return stack == STACK_EMPTY ? AGREES : GOES_FURTHER;
}

enum agreement agree_with_backtrace(uint32_t stack, const void *caller) {
    static _Thread_local void *frames[MOST_FRAMES];
    size_t count = backtrace(frames, MOST_FRAMES), own = 0;
    while (own < count && frames[own] != caller) own++;
    enum agreement verdict = own < count ? compare(stack, frames + own, count - own) : DIFFERS;
    if (verdict == DIFFERS) print_both(stack, frames + own, count - own);
    return verdict;
}
