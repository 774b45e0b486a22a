/* Each public function reads the cursor, works on the chunks, and writes the cursor back. */
#include "bump_arena.h"

#include "chunk.h"

/* The bytes that a block takes. This equals sumac_cursor_step, by which inlined code moves the
 * cursor, except under AddressSanitizer, where the inlined code is not used. */
static size_t footprint(size_t size) {
    return checks_footprint(size, SUMAC_BLOCK_ALIGNMENT);
}

static size_t height(const struct bump_arena *arena) {
    return arena->below + (arena->chunks ? arena->chunks->used : 0);
}

static size_t in_use(const struct bump_arena *arena) {
    return height(arena) - arena->holes;
}

static size_t room(const struct bump_arena *arena) {
    return arena->chunks ? arena->chunks->size - arena->chunks->used : 0;
}

static void push(struct bump_arena *arena, struct chunk *chunk) {
    arena->below = height(arena);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
}

static void keep_as_spare(struct bump_arena *arena, struct chunk *chunk) {
    chunk->next = NULL;
    if (arena->spare && arena->spare->size >= chunk->size) {
        chunk_destroy_list(chunk);
        return;
    }
    chunk_destroy_list(arena->spare);
    arena->spare = chunk;
}

static struct chunk *pop_spare(struct bump_arena *arena) {
    struct chunk *chunk = arena->spare;
    arena->spare = NULL;
    return chunk;
}

static void truncate_chunk(struct bump_arena *arena, struct chunk *chunk, size_t offset) {
    arena->holes -= chunk->holes;
    chunk_truncate(chunk, offset);
    arena->holes += chunk->holes;
}

/* Removes a chunk from the arena, along with any blocks in it. */
static void remove_chunk(struct bump_arena *arena, struct chunk **link) {
    struct chunk *chunk = *link;
    if (link != &arena->chunks)
        arena->below -= chunk->used;
    else if (chunk->next)
        arena->below -= chunk->next->used;
    *link = chunk->next;
    if (arena->rover == chunk) arena->rover = NULL;
    truncate_chunk(arena, chunk, 0);
    keep_as_spare(arena, chunk);
}

/* Lowers the top to the end of the newest live block. */
static void lower_top(struct bump_arena *arena) {
    for (struct chunk *chunk; (chunk = arena->chunks); remove_chunk(arena, &arena->chunks)) {
        if (chunk->holes) truncate_chunk(arena, chunk, chunk->used);
        if (chunk->used) return;
        if (!chunk->next && (!arena->spare || arena->spare->size <= chunk->size)) return;
    }
    if (arena->spare) push(arena, pop_spare(arena));
}

static void read_cursor(struct bump_arena *arena) {
    if (arena->chunks)
        arena->chunks->used = cursor_top(arena->cursor) - (uintptr_t)arena->chunks->base;
}

static void write_cursor(struct bump_arena *arena) {
    arena->peak = larger(arena->peak, in_use(arena));
    if (arena->chunks)
        cursor_set(arena->cursor, arena->chunks->base + arena->chunks->used,
                   smaller(room(arena), arena->peak - in_use(arena)));
    else
        cursor_reset(arena->cursor);
}

static void *bump(struct bump_arena *arena, size_t size) {
    char *block = arena->chunks->base + arena->chunks->used;
    arena->chunks->used += size;
    return block;
}

/* Searches once round the chunks for a hole, starting where the last search ended. Reusing holes
 * keeps a few long-lived blocks from making the arena grow for ever. The search is tried only when
 * at least half of the arena is holes, so that it is short. */
static void *alloc_in_hole(struct bump_arena *arena, size_t size) {
    if (!arena->reuses_holes || arena->holes < larger(size, in_use(arena))) return NULL;
    for (int passes = 0; passes < 2; passes++) {
        if (!arena->rover) arena->rover = arena->chunks, arena->rover_offset = 0;
        for (; arena->rover; arena->rover = arena->rover->next, arena->rover_offset = 0) {
            size_t offset = chunk_find_hole(arena->rover, arena->rover_offset, size);
            if (offset == NO_HOLE) continue;
            chunk_fill_hole(arena->rover, offset, size);
            arena->holes -= size;
            arena->rover_offset = offset + size;
            return arena->rover->base + offset;
        }
    }
    return NULL;
}

static void *alloc_without_growing(struct bump_arena *arena, size_t size) {
    if (size <= room(arena)) return bump(arena, size);
    if (!arena->spare || arena->spare->size < size) return alloc_in_hole(arena, size);
    struct chunk *chunk = pop_spare(arena);
    if (arena->chunks && !arena->chunks->used) remove_chunk(arena, &arena->chunks);
    push(arena, chunk);
    return bump(arena, size);
}

/* Makes a spare chunk that holds `size`. The low-memory callback may use the arena meanwhile. */
static bool grow(struct bump_arena *arena, size_t size) {
    size_t wanted = chunk_next_size(*arena->first_size, 2 * smaller(in_use(arena), LARGEST_SIZE));
    write_cursor(arena);
    struct chunk *chunk = chunk_create(size, wanted, SUMAC_BLOCK_ALIGNMENT);
    read_cursor(arena);
    if (chunk) keep_as_spare(arena, chunk);
    return chunk != NULL;
}

void *arena_alloc(struct bump_arena *arena, size_t size) {
    size = footprint(size);
    read_cursor(arena);
    void *block = alloc_without_growing(arena, size);
    if (!block && grow(arena, size)) block = alloc_without_growing(arena, size);
    write_cursor(arena);
    return block;
}

static bool is_under_top(const struct chunk *chunk, const char *start, size_t size) {
    return chunk && size <= chunk->used && (size_t)(start - chunk->base) <= chunk->used - size;
}

bool arena_holds(struct bump_arena *arena, const void *block, size_t size) {
    size = footprint(size);
    read_cursor(arena);
    const struct chunk *chunk = *chunk_find(&arena->chunks, block);
    return is_under_top(chunk, block, size) &&
           chunk_is_allocated(chunk, (const char *)block - chunk->base, size);
}

static bool free_range(struct bump_arena *arena, char *start, size_t size) {
    struct chunk **link = chunk_find(&arena->chunks, start);
    struct chunk *chunk = *link;
    if (!is_under_top(chunk, start, size)) return false;
    size_t offset = start - chunk->base;
    if (chunk == arena->chunks && !chunk->holes && offset + size == chunk->used) {
        chunk->used = offset;
    } else {
        if (!chunk_add_hole(chunk, offset, size)) return false;
        if (checks_want_wiping()) checks_wipe(start, size);
        arena->holes += size;
        if (chunk != arena->chunks && chunk->holes == chunk->used) remove_chunk(arena, link);
    }
    lower_top(arena);
    return true;
}

bool arena_free(struct bump_arena *arena, void *block, size_t size) {
    read_cursor(arena);
    bool freed = free_range(arena, block, footprint(size));
    write_cursor(arena);
    return freed;
}

/* Adds `size` to the block that starts at `block` and ends at `end`. */
static bool extend(struct bump_arena *arena, char *block, char *end, size_t size) {
    struct chunk *chunk = *chunk_find(&arena->chunks, block);
    if (!chunk) return false;
    size_t offset = end - chunk->base;
    if (chunk == arena->chunks && offset == chunk->used)
        return size <= room(arena) && bump(arena, size);
    if (!chunk_fill_hole(chunk, offset, size)) return false;
    arena->holes -= size;
    return true;
}

bool arena_resize(struct bump_arena *arena, void *block, size_t size, size_t new_size) {
    size = footprint(size);
    new_size = footprint(new_size);
    if (new_size == size) return true;
    read_cursor(arena);
    lower_top(arena);
    bool resized = new_size > size ? extend(arena, block, (char *)block + size, new_size - size)
                                   : free_range(arena, (char *)block + new_size, size - new_size);
    write_cursor(arena);
    return resized;
}

size_t arena_height(struct bump_arena *arena) {
    read_cursor(arena);
    if (arena->holes) {
        lower_top(arena);
        write_cursor(arena);
    }
    return height(arena);
}

void arena_truncate(struct bump_arena *arena, size_t to) {
    read_cursor(arena);
    if (!arena->chunks || to >= height(arena)) return;
    while (arena->chunks->next && arena->below > to) remove_chunk(arena, &arena->chunks);
    truncate_chunk(arena, arena->chunks, to - arena->below);
    lower_top(arena);
    write_cursor(arena);
}

bool arena_reserve(struct bump_arena *arena) {
    if (arena->chunks) return true;
    if (!grow(arena, *arena->first_size)) return false;
    lower_top(arena);
    write_cursor(arena);
    return true;
}

void arena_wipe(struct bump_arena *arena) {
    read_cursor(arena);
    for (struct chunk *chunk = arena->chunks; chunk; chunk = chunk->next)
        checks_wipe(chunk->base + chunk->used, chunk->size - chunk->used);
    if (arena->spare) checks_wipe(arena->spare->base, arena->spare->size);
}

void arena_collect(struct bump_arena *arena) {
    read_cursor(arena);
    lower_top(arena);
    if (arena->chunks && !arena->chunks->used) remove_chunk(arena, &arena->chunks);
    chunk_destroy_list(pop_spare(arena));
    write_cursor(arena);
}

void arena_destroy(struct bump_arena *arena) {
    for (const struct chunk *chunk = arena->chunks; chunk && mode_is_tracking();
         chunk = chunk->next)
        sumac_unregister_range(chunk->base, chunk->size);
    arena_truncate(arena, 0);
    arena_collect(arena);
}

void arena_get_stats(struct bump_arena *arena, struct sumac_allocator_stats *stats) {
    read_cursor(arena);
    stats->reserved = chunk_list_size(arena->chunks) + chunk_list_size(arena->spare);
    stats->in_use = in_use(arena);
    stats->peak = arena->peak;
    stats->largest_free = larger(room(arena), chunk_list_size(arena->spare));
    if (!arena->reuses_holes || arena->holes < in_use(arena)) return;
    for (const struct chunk *chunk = arena->chunks; chunk; chunk = chunk->next)
        stats->largest_free = larger(stats->largest_free, chunk_largest_hole(chunk));
}

static bool kind_holds(struct scratch_kind *self, const void *block, size_t size) {
    return arena_holds((struct bump_arena *)self, block, size);
}

static bool kind_free(struct scratch_kind *self, void *block, size_t size) {
    return arena_free((struct bump_arena *)self, block, size);
}

static bool kind_resize(struct scratch_kind *self, void *block, size_t size, size_t new_size) {
    return arena_resize((struct bump_arena *)self, block, size, new_size);
}

struct bump_arena arena_make(const char *name, struct sumac_cursor *cursor,
                             const size_t *first_size) {
    return (struct bump_arena){.kind = {name, true, kind_holds, kind_free, kind_resize},
                               .cursor = cursor,
                               .first_size = first_size};
}
