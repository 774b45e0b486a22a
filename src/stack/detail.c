#include "stack/detail.h"

#include "stack/depot.h"
#include "stack/modules/modules.h"
#include "stack/previous.h"

/* The most frames that stack_with_script puts above the interpreter's. Their list is on the game's
 * own stack, and takes 4 bytes for each. */
enum { MOST_MOVED = 256 };

bool stack_has_generated_code(uint32_t stack) {
    while (stack != STACK_EMPTY && stack_top(stack).module != STACK_NO_MODULE)
        stack = stack_top(stack).caller;
    return stack != STACK_EMPTY;
}

/* A capture's frames, outermost first. */
struct captured {
    const struct frame *frames;
    size_t count;
};

static struct captured last_capture(struct previous_stack *previous, uint64_t hash) {
    size_t unkept = previous->unkept;
    previous->unkept = 0;
    if (unkept && previous->found[unkept - 1].hash == hash)
        return (struct captured){previous->found, unkept};
    bool is_kept = previous->innermost && previous->innermost->hash == hash;
    return (struct captured){previous->frames + 1,
                             is_kept ? (size_t)(previous->innermost - previous->frames) : 0};
}

static uint64_t hash_with_address(const struct frame *frames, size_t index) {
    uint64_t hash = frame_own_hash(frames, index);
    return hash == HASH_OF_GENERATED_CODE ? hash_add(hash, frames[index].at.pc) : hash;
}

static uint32_t add_with_addresses(struct captured captured) {
    uint32_t stack = STACK_EMPTY;
    for (size_t i = 0; i < captured.count; i++) {
        struct stack_frame top = {captured.frames[i].at.pc, STACK_NO_MODULE, stack};
        if (frame_own_hash(captured.frames, i) != HASH_OF_GENERATED_CODE)
            top.module = modules_locate(top.offset, &top.offset);
        stack = depot_push(top, hash_with_address(captured.frames, i));
        if (stack == STACK_EMPTY) break;
    }
    return stack;
}

uint32_t stack_with_addresses(struct stack_thread *thread, uint32_t stack) {
    if (!thread->previous) return STACK_EMPTY;
    struct captured captured = last_capture(thread->previous, stack_hash(stack));
    uint64_t hash = 0;
    for (size_t i = 0; i < captured.count; i++)
        hash = hash_push(hash, hash_with_address(captured.frames, i));
    return depot_find(hash) ?: add_with_addresses(captured);
}

uint32_t stack_of_script(uint32_t caller, uint32_t line_number) {
    return depot_push((struct stack_frame){line_number, STACK_SCRIPT, caller},
                      hash_add(HASH_OF_SCRIPT, line_number));
}

/* Pushes onto `base` the innermost frame of each stack in `moved`, from moved[count - 1] down to
 * moved[0]. */
static uint32_t push_all(uint32_t base, const uint32_t *moved, size_t count) {
    while (count-- && base != STACK_EMPTY) {
        struct stack_frame top = stack_top(moved[count]);
        uint64_t hash = stack_hash(moved[count]) - hash_push(stack_hash(top.caller), 0);
        top.caller = base;
        base = depot_push(top, hash);
    }
    return base;
}

uint32_t stack_with_script(uint32_t stack, uint32_t script, const void *interpreter) {
    uint32_t moved[MOST_MOVED],
        module = modules_locate((uintptr_t)interpreter + 1, &(uintptr_t){0});
    size_t count = 0;
    for (; stack != STACK_EMPTY && stack_top(stack).module != module;
         stack = stack_top(stack).caller) {
        if (count + 1 == MOST_MOVED) return STACK_EMPTY;
        moved[count++] = stack;
    }
    for (; script != STACK_EMPTY && count < MOST_MOVED; script = stack_top(script).caller)
        moved[count++] = script;
    return module == STACK_NO_MODULE ? STACK_EMPTY : push_all(stack, moved, count);
}
