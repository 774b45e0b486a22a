#include "lua/luajit.h"

#include <stdlib.h>
#include <string.h>
#include <sumac/heaps.h>

enum { GC_RESTART = 1, GC_SET_STEP_MULTIPLIER = 7, GC_IS_RUNNING = 9 };
enum { MODE_FLUSH = 0x200 };

/* The hook makes every attempt to compile fail. LuaJIT gives up on a loop for good after 11
 * failures, which take at least 200 turns of the loop. Each turn is at least one event, and a flush
 * forgets the failures, so flushing this often prevents that. Flushing much more often would only
 * cost time. */
enum { EVENTS_PER_FLUSH = 128 };

/* Compiled code checks the collector in every turn of a loop. So if this many blocks are made and
 * the hook has still not been called, it is native code that is making them. */
enum { LONGEST_WAIT = 64 };

/* This replaces LuaJIT's own heap, which ignores sumac_set_heap. So it always allocates from the
 * default heap. */
static void *allocate_from_libc(void *context, void *old, size_t old_size, size_t size) {
    (void)context, (void)old_size;
    if (size && old) return realloc(old, size);
    if (size) return sumac_current_heap() ? sumac_heap_alloc(NULL, size) : malloc(size);
    free(old);
    return NULL;
}

/* Without GC64, a 64-bit LuaJIT needs all its blocks in the lowest 2 GB, and its lua_newstate
 * prints a complaint. Such a LuaJIT is recognised by its state, whose third 32-bit word points to
 * the data just after the state. */
bool luajit_needs_low_addresses(const lua_State *state) {
    enum { LARGEST_STATE = 256 };
    return sizeof(void *) > 4 && ((const uint32_t *)state)[2] - (uintptr_t)state < LARGEST_STATE;
}

/* In a recent LuaJIT, luaL_newstate attaches a function that prints the errors of finalizers. */
static void copy_finalizer_handler(const struct lua_library *library, lua_State *model,
                                   lua_State *state) {
    library->lua_getfield(model, REGISTRY_OF_5_1, "_VMEVENTS");
    library->lua_pushnil(model);
    if (library->lua_type(model, -2) != TYPE_TABLE || !library->lua_next(model, -2)) return;
    lua_function *handler = library->lua_tocfunction(model, -1);
    library->luaL_openlibs(model);
    library->lua_getfield(model, GLOBALS_OF_5_1, "jit");
    library->lua_getfield(model, -1, "attach");
    library->lua_pushcclosure(state, library->lua_tocfunction(model, -1), 0);
    library->lua_pushcclosure(state, handler, 0);
    library->lua_pushstring(state, "errfin");
    library->lua_call(state, 2, 0);
}

lua_State *luajit_copy_onto_malloc(const struct lua_library *library, lua_State *model) {
    lua_State *state = luajit_needs_low_addresses(model)
                           ? NULL
                           : library->lua_newstate(allocate_from_libc, NULL, 0);
    if (!state) return NULL;
    library->lua_atpanic(state, library->lua_atpanic(model, NULL));
    copy_finalizer_handler(library, model, state);
    return state;
}

const void *luajit_fixed_string(const struct lua_library *library, lua_State *state) {
    library->lua_pushstring(state, "__gc");
    const char *text = library->lua_tolstring(state, -1, NULL);
    library->lua_settop(state, -2);
    return text;
}

/* The compiler's buffer starts with room for 32 instructions of 8 bytes, and doubles. LuaJIT's only
 * pointer to the buffer does not point into it: it is the buffer's address minus 8 * the number of
 * the first instruction. That pointer is within 256 words of the state. It is followed by the
 * numbers of the instructions at which the buffer ends and starts. */
enum {
    INSTRUCTION_SIZE = 8,
    FIRST_BUFFER_SIZE = 32 * INSTRUCTION_SIZE,
    WORDS_BEFORE_POINTER = 256
};

static bool is_compilers_buffer(const lua_State *state, const void *block) {
    for (size_t i = 0; i < WORDS_BEFORE_POINTER; i++) {
        struct {
            uintptr_t pointer;
            uint32_t end, start;
        } found;
        memcpy(&found, (const uintptr_t *)state + i, sizeof found);
        if (found.start && found.start < found.end &&
            found.pointer + (uintptr_t)found.start * INSTRUCTION_SIZE == (uintptr_t)block)
            return true;
    }
    return false;
}

/* LuaJIT has stored its pointer to a new buffer by the time of the next allocation. Until then,
 * `possible_buffer` holds the block. */
void luajit_note_block(struct script_heap *heap, const void *block, size_t size) {
    if (heap->possible_buffer && is_compilers_buffer(heap_state(heap), heap->possible_buffer))
        heap->buffer = heap->possible_buffer;
    heap->possible_buffer = size >= FIRST_BUFFER_SIZE && !(size & (size - 1)) ? block : NULL;
}

/* Compiled code leaves the end of a collection to the interpreter. A step multiplier of 0 makes the
 * collector's next step go that far, and a restart makes that step due now. Both calls only store a
 * number, so they are safe inside the allocator. */
void luajit_interrupt(struct script_heap *heap) {
    const struct lua_library *library = heap->library;
    if (heap->step_multiplier || library->lua_gc(heap_state(heap), GC_IS_RUNNING, 0) != 1) return;
    heap->waited = 0;
    heap->step_multiplier = library->lua_gc(heap_state(heap), GC_SET_STEP_MULTIPLIER, 0);
    library->lua_gc(heap_state(heap), GC_RESTART, 0);
}

void luajit_end_interruption(struct script_heap *heap, lua_State *state) {
    if (!heap->step_multiplier) return;
    int newer = heap->library->lua_gc(state, GC_SET_STEP_MULTIPLIER, heap->step_multiplier);
    if (newer) heap->library->lua_gc(state, GC_SET_STEP_MULTIPLIER, newer);
    heap->step_multiplier = 0;
}

void luajit_wait(struct script_heap *heap) {
    if (++heap->waited == LONGEST_WAIT) luajit_end_interruption(heap, heap_state(heap));
}

void luajit_keep_interpreting(struct script_heap *heap, lua_State *state) {
    luajit_end_interruption(heap, state);
    if (heap->events++ % EVENTS_PER_FLUSH == 0) heap->library->luaJIT_setmode(state, 0, MODE_FLUSH);
}
