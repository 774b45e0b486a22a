#include "lua/allocator.h"

#include "lua/luajit.h"
#include "lua/position.h"

static bool holds(const void *block, size_t size, const void *address) {
    return (uintptr_t)address - (uintptr_t)block < size;
}

/* Whether a block has the size of a stack that is at Lua's limit. Lua 5.2 to 5.5 limit a stack to a
 * million values, and add 200 to handle an overflow. */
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
    position_follow(heap, heap_state(heap));
}

/* The block gets no tag. A tag must count the same at every level, but these blocks are registered
 * only while tracking. The tag has also counted whatever the game's pool took from malloc. */
static void register_at(struct script_heap *heap, sumac_site site, void *block, size_t size) {
    sumac_site outer = sumac_use_site(site);
    sumac_tag tag = sumac_set_tag(SUMAC_NO_TAG);
    sumac_register_block(block, size);
    sumac_set_tag(tag);
    sumac_use_site(outer);
    heap->registered++;
}

/* Unregisters the block if it was registered, and returns whether it was. Call this before passing
 * the block to the game's allocator, since a pool may give it to another thread at once. */
static bool unregister(struct script_heap *heap, void *block) {
    if (!block || !heap->registered) return false;
    struct sumac_block found = sumac_block_info(block);
    if (!(found.flags & SUMAC_BLOCK_REGISTERED) || found.address != block) return false;
    sumac_unregister_block(block);
    heap->registered--;
    return true;
}

static void *call_allocator(struct script_heap *heap, sumac_site site, void *old, size_t old_size,
                            size_t size) {
    sumac_site outer = site ? sumac_use_site(site) : SUMAC_NO_SITE;
    void *block = heap->allocator(heap->context, old, old_size, size);
    if (site) sumac_use_site(outer);
    return block;
}

static bool tracks_every_block(void) {
    return sumac_get_tracking() >= SUMAC_TRACK_LEAKS;
}

/* The game's allocator may take any block from malloc or from a pool. So each new block is looked
 * up afterwards, and is registered unless Sumac counts it already.
 *
 * When a pool calls malloc for itself, that block is not the script's. So a size that has come from
 * a pool before is allocated without the script's site. If the block comes from malloc after all,
 * it is marked forever, which takes it out of the counts. It is then registered with the script's
 * site. */
static void *allocate_from_game(struct script_heap *heap, sumac_site site, void *old,
                                size_t old_size, size_t size) {
    enum { LONGEST_HEADER = 128 };
    bool was_tracking = tracks_every_block(), was_registered = unregister(heap, old);
    bool expects_pool = size <= heap->largest_pooled;
    void *block = call_allocator(heap, expects_pool ? SUMAC_NO_SITE : site, old, old_size, size);
    if (size && !block && was_registered) register_at(heap, site, old, old_size);
    if (!size || !block || !was_tracking || !tracks_every_block()) return block;

    struct sumac_block found = sumac_block_info(block);
    if (found.flags & SUMAC_BLOCK_REGISTERED && found.address == block) return block;
    bool is_found = found.flags & SUMAC_BLOCK_LIVE;
    bool fills_it = is_found && found.size <= 2 * (uint64_t)size + LONGEST_HEADER;
    bool is_from_malloc = fills_it || (is_found && block == old && !was_registered);
    /* A block that an earlier call took out of the counts stays out when it is resized. */
    bool is_hidden = heap->largest_pooled && found.flags & SUMAC_BLOCK_FOREVER;
    if (fills_it && expects_pool && site) is_hidden = sumac_mark_forever(block);
    if (!is_from_malloc || is_hidden) register_at(heap, site, block, size);
    if (!is_from_malloc && !expects_pool) heap->largest_pooled = size;
    return block;
}

static void *allocate_at_line(struct script_heap *heap, void *old, size_t old_size, size_t size) {
    sumac_site site = size && is_tracking() ? position_site(heap) : SUMAC_NO_SITE;
    return heap->may_pool ? allocate_from_game(heap, site, old, old_size, size)
                          : call_allocator(heap, site, old, old_size, size);
}

/* The slow path of the probe's allocator.
 *
 * LuaJIT unmaps its own heap only if it finds its own allocator in place when the state is closed.
 * So a closing state gets its allocator back as soon as it has no registered block left. */
static __attribute__((noinline)) void *allocate_with_care(struct script_heap *heap, void *old,
                                                          size_t old_size, size_t size) {
    lua_State *state = heap_state(heap);
    bool is_last = old && holds(old, old_size, state);
    heap->is_closing |= old && holds(old, old_size, (void *)~heap->witness);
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
    if (is_last || gives_back) heap->state = 0;
    return block;
}

static __attribute__((noinline)) void *obtain(struct script_heap *heap, void *old, size_t old_size,
                                              size_t size) {
    if (is_tracking() || may_be_full_stack(size))
        return allocate_with_care(heap, old, old_size, size);
    return heap->allocator(heap->context, old, old_size, size);
}

/* While tracking is off, this function is all that LuaJIT pays for the probe. */
static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    struct script_heap *heap = context;
    if (heap->needs_care) return allocate_with_care(heap, old, old_size, size);
    if (size) return obtain(heap, old, old_size, size);
    if (holds(old, old_size, (void *)~heap->witness))
        return allocate_with_care(heap, old, old_size, 0);
    return heap->allocator(heap->context, old, old_size, 0);
}

static void follow(struct script_heap *heap, lua_State *state) {
    const struct lua_library *library = heap->library;
    heap->witness = inverted(library->is_jit ? luajit_fixed_string(library, state) : (void *)state);
    heap->needs_care = heap->registered;
    library->lua_setallocf(state, allocate, heap);
    position_follow(heap, state);
}

lua_State *allocator_follow(const struct lua_library *library, lua_State *state, bool may_pool) {
    struct script_heap *heap =
        state && library->is_supported ? heap_claim(library, state, allocate) : NULL;
    if (!heap) return state;
    heap->allocator = library->lua_getallocf(state, &heap->context);
    heap->may_pool = may_pool;
    follow(heap, state);
    return state;
}

static void *allocate_for_new_state(void *heap, void *old, size_t old_size, size_t size) {
    return allocate_from_game(heap, SUMAC_NO_SITE, old, old_size, size);
}

lua_State *allocator_make_state(const struct lua_library *library, lua_allocator *allocator,
                                void *context, unsigned seed) {
    static char unmade; /* its address stands for the state until the state exists */
    struct script_heap *heap = heap_claim(library, (lua_State *)&unmade, allocate);
    if (!heap) return library->lua_newstate(allocator, context, seed);
    heap->allocator = allocator;
    heap->context = context;
    heap->may_pool = true;
    lua_State *state = library->lua_newstate(allocate_for_new_state, heap, seed);
    heap->state = state ? inverted(state) : 0;
    if (state) follow(heap, state);
    return state;
}
