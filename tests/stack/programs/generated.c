/* Captures below code that has no unwind tables, as a JIT compiler makes. */
#include "assembly.h"
#include "os/map.h"
#include "scene.h"
#include "stack/dwarf/arch.h"

#include <string.h>
#include <sys/mman.h>

static uint32_t last;

static void remember(void) {
    last = capture();
}

static void *copy_of(const void *start, const char *end) {
    char *code = map_guarded(os_page_size());
    size_t size = end - (const char *)start;
    memcpy(code, start, size);
    REQUIRE(mprotect(code, os_page_size(), PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(code, code + size);
    return code;
}

/* On AArch64 a frame pointer does not say where the caller's stack pointer is. */
static NOINLINE void check_through(void (*call)(void (*)(void)), bool is_generated) {
    uint32_t callers = stack_top(capture_and_check()).caller;
    call(remember);
    struct stack_frame bare = stack_top(stack_top(last).caller);
    REQUIRE((bare.module == STACK_NO_MODULE) == is_generated);
    REQUIRE(ARCH_CALL_PUSHES ? stack_top(bare.caller).caller == callers
                             : bare.caller == STACK_EMPTY);
}

SCENE(frame_pointers_lead_through_code_without_tables) {
    check_through(call_with_frame_pointer, false);
    check_through(copy_of(call_with_frame_pointer, call_with_frame_pointer_end), true);
}

SCENE(generated_code_gives_the_same_stack_wherever_it_is) {
    uint32_t stacks[2];
    for (volatile int i = 0; i < 2; i++) {
        check_through(copy_of(call_with_frame_pointer, call_with_frame_pointer_end), true);
        stacks[i] = last;
    }
    REQUIRE(stacks[0] == stacks[1]);
}

SCENE(rubbish_in_the_frame_pointer_causes_no_fault) {
    void (*call)(void (*)(void), uintptr_t) = copy_of(call_with_rubbish, call_with_rubbish_end);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    const uintptr_t absurd[] = {0, 1, UINTPTR_MAX, -WORD,
                                (uintptr_t)map_guarded(os_page_size()) - KB};
    for (size_t i = 0; i < COUNT_OF(absurd); i++) {
        call(remember, absurd[i]);
        REQUIRE(depth_of(last) == 2);
    }
    for (uintptr_t near = here - KB; near < here + 64 * KB; near += WORD) {
        call(remember, near);
        REQUIRE(stack_top(stack_top(last).caller).module == STACK_NO_MODULE);
    }
    check_here();
}

#ifdef __aarch64__
SCENE(the_newer_instructions_for_signed_return_addresses_are_passed_over) {
    call_from_odd_frame(remember);
    size_t depth = depth_of(last);
    call_with_newer_signing(remember);
    REQUIRE(depth > 3 && depth_of(last) == depth);
}
#endif
