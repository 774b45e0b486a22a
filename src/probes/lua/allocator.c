#include "lua/allocator.h"

#include "lua/luajit.h"
#include "lua/position.h"

static bool holds(const void *block, size_t size, const void *address) {
    return (uintptr_t)address - (uintptr_t)block < size;
}

/* Lua 5.2 to 5.5 limit a stack to a million values, and add 200 to handle an overflow. */
static bool may_be_full_stack(size_t size) {
    enum { LIMIT = 1000000, MARGIN = 256 };
    const size_t value_size = sizeof(struct {
        double number;
        char type;
    });
    return size - (LIMIT - MARGIN) * value_size < 2 * MARGIN * value_size;
}

static void note_full_stack(struct script_heap *heap, const void *block) {
    heap->full_stack = block;
    position_follow(heap, heap->state);
}

static bool has_own_heap_block(const void *block, size_t size) {
    enum { LONGEST_HEADER = 128 };
    struct sumac_block found = sumac_block_info(block);
    return found.flags & SUMAC_BLOCK_LIVE && found.size <= 2 * (uint64_t)size + LONGEST_HEADER;
}

static void replace_registration(struct script_heap *heap, void *old, void *block, size_t size) {
    if (old && heap->registered) {
        struct sumac_block found = sumac_block_info(old);
        heap->registered -= found.flags & SUMAC_BLOCK_REGISTERED && found.address == old;
        sumac_unregister_block(old);
    }
    if (size && is_tracking()) {
        sumac_register_block(block, size);
        heap->registered++;
    }
}

static void *allocate_at_line(struct script_heap *heap, void *old, size_t old_size, size_t size) {
    sumac_site site = size && is_tracking() ? position_site(heap) : SUMAC_NO_SITE;
    bool uses_site = site && !heap->is_pooled;
    sumac_site outer = uses_site ? sumac_use_site(site) : SUMAC_NO_SITE;
    void *block = heap->allocator(heap->context, old, old_size, size);
    if (uses_site) sumac_use_site(outer);
    if (!heap->may_pool || (size && !block)) return block;

    if (!heap->is_pooled && size && !old && sumac_get_tracking() >= SUMAC_TRACK_LEAKS)
        heap->is_pooled = !has_own_heap_block(block, size);
    if (heap->is_pooled) {
        outer = sumac_use_site(site);
        replace_registration(heap, old, block, size);
        sumac_use_site(outer);
    }
    return block;
}

/* LuaJIT unmaps its own heap only if it finds its own allocator in place at the end. So a closing
 * state gets its allocator back as soon as no registered block is left to hear of. */
static __attribute__((noinline)) void *allocate_with_care(struct script_heap *heap, void *old,
                                                          size_t old_size, size_t size) {
    lua_State *state = heap->state;
    bool is_last = old && holds(old, old_size, state);
    heap->is_closing |= old && holds(old, old_size, heap->witness);
    void *block = allocate_at_line(heap, old, old_size, size);
    if (block && heap->library->is_jit) luajit_note_block(heap, block, size);
    if (block && may_be_full_stack(size) && !heap->library->is_jit)
        note_full_stack(heap, block);
    else if (old && old == heap->full_stack && (block || !size))
        note_full_stack(heap, NULL);
    bool gives_back =
        !is_last && heap->is_closing && !heap->registered && heap_of(heap->library, state) == heap;
    if (gives_back) heap->library->lua_setallocf(state, heap->allocator, heap->context);
    heap->needs_care = heap->registered || heap->full_stack || heap->is_closing;
    if (is_last || gives_back) heap->state = NULL;
    return block;
}

static __attribute__((noinline)) void *obtain(struct script_heap *heap, void *old, size_t old_size,
                                              size_t size) {
    if (is_tracking() || may_be_full_stack(size))
        return allocate_with_care(heap, old, old_size, size);
    return heap->allocator(heap->context, old, old_size, size);
}

/* While tracking is off, this is all that a LuaJIT pays for the probe. */
static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    struct script_heap *heap = context;
    if (heap->needs_care) return allocate_with_care(heap, old, old_size, size);
    if (size) return obtain(heap, old, old_size, size);
    if (holds(old, old_size, heap->witness)) return allocate_with_care(heap, old, old_size, 0);
    return heap->allocator(heap->context, old, old_size, 0);
}

lua_State *allocator_follow(const struct lua_library *library, lua_State *state, bool may_pool) {
    struct script_heap *heap =
        state && library->is_supported ? heap_claim(library, state, allocate) : NULL;
    if (!heap) return state;
    heap->allocator = library->lua_getallocf(state, &heap->context);
    heap->may_pool = may_pool;
    heap->witness = library->is_jit ? luajit_fixed_string(library, state) : (void *)state;
    library->lua_setallocf(state, allocate, heap);
    position_follow(heap, state);
    return state;
}
