/* Each public function reads the cursor, works on the chunks, and writes the cursor back. */
#include "pile.h"

#include "cursor.h"

static size_t height(const struct pile *pile) {
    return pile->below + (pile->chunks ? pile->chunks->used : 0);
}

static size_t in_use(const struct pile *pile) {
    return height(pile) - pile->holes;
}

static size_t room(const struct pile *pile) {
    return pile->chunks ? pile->chunks->size - pile->chunks->used : 0;
}

static void push(struct pile *pile, struct chunk *chunk) {
    pile->below = height(pile);
    chunk->next = pile->chunks;
    pile->chunks = chunk;
}

static void keep_as_spare(struct pile *pile, struct chunk *chunk) {
    chunk->next = NULL;
    if (pile->spare && pile->spare->size >= chunk->size) {
        chunk_destroy_list(chunk);
        return;
    }
    chunk_destroy_list(pile->spare);
    pile->spare = chunk;
}

static struct chunk *take_spare(struct pile *pile) {
    struct chunk *chunk = pile->spare;
    pile->spare = NULL;
    return chunk;
}

static void cut_chunk_back(struct pile *pile, struct chunk *chunk, size_t offset) {
    pile->holes -= chunk->holes;
    chunk_cut_back(chunk, offset);
    pile->holes += chunk->holes;
}

/* Takes a chunk out of the pile, with whatever is in it. */
static void retire(struct pile *pile, struct chunk **link) {
    struct chunk *chunk = *link;
    if (link != &pile->chunks)
        pile->below -= chunk->used;
    else if (chunk->next)
        pile->below -= chunk->next->used;
    *link = chunk->next;
    if (pile->rover == chunk) pile->rover = NULL;
    cut_chunk_back(pile, chunk, 0);
    keep_as_spare(pile, chunk);
}

/* Lowers the top to the end of the newest live block. */
static void settle(struct pile *pile) {
    for (struct chunk *chunk; (chunk = pile->chunks); retire(pile, &pile->chunks)) {
        if (chunk->holes) cut_chunk_back(pile, chunk, chunk->used);
        if (chunk->used) return;
        if (!chunk->next && (!pile->spare || pile->spare->size <= chunk->size)) return;
    }
    if (pile->spare) push(pile, take_spare(pile));
}

static void read_cursor(struct pile *pile) {
    if (pile->chunks) pile->chunks->used = cursor_top(pile->cursor) - (uintptr_t)pile->chunks->base;
}

static void write_cursor(struct pile *pile) {
    pile->peak = larger(pile->peak, in_use(pile));
    if (pile->chunks)
        cursor_set(pile->cursor, pile->chunks->base + pile->chunks->used,
                   smaller(room(pile), pile->peak - in_use(pile)));
    else
        cursor_close(pile->cursor);
}

static void *bump(struct pile *pile, size_t size) {
    char *block = pile->chunks->base + pile->chunks->used;
    pile->chunks->used += size;
    return block;
}

/* Next fit, once round the chunks. It is tried only when half of the pile is holes, so it soon
 * succeeds, and a few long-lived blocks cannot make the pile grow for ever. */
static void *alloc_in_hole(struct pile *pile, size_t size) {
    if (!pile->reuses_holes || pile->holes < larger(size, in_use(pile))) return NULL;
    for (int laps = 0; laps < 2; laps++) {
        if (!pile->rover) pile->rover = pile->chunks, pile->rover_offset = 0;
        for (; pile->rover; pile->rover = pile->rover->next, pile->rover_offset = 0) {
            size_t offset = chunk_find_hole(pile->rover, pile->rover_offset, size);
            if (offset == NO_HOLE) continue;
            chunk_take_hole(pile->rover, offset, size);
            pile->holes -= size;
            pile->rover_offset = offset + size;
            return pile->rover->base + offset;
        }
    }
    return NULL;
}

static void *alloc_without_growing(struct pile *pile, size_t size) {
    if (size <= room(pile)) return bump(pile, size);
    if (!pile->spare || pile->spare->size < size) return alloc_in_hole(pile, size);
    struct chunk *chunk = take_spare(pile);
    if (pile->chunks && !pile->chunks->used) retire(pile, &pile->chunks);
    push(pile, chunk);
    return bump(pile, size);
}

/* Gets a spare that holds `size`. The low-memory callback may use the pile meanwhile. */
static bool grow(struct pile *pile, size_t size) {
    size_t wanted = chunk_next_size(*pile->first_size, 2 * smaller(in_use(pile), LARGEST_SIZE));
    write_cursor(pile);
    struct chunk *chunk = chunk_create(size, wanted, SUMAC_BLOCK_ALIGNMENT);
    read_cursor(pile);
    if (chunk) keep_as_spare(pile, chunk);
    return chunk != NULL;
}

void *pile_alloc(struct pile *pile, size_t size) {
    size = sumac_cursor_step(size);
    read_cursor(pile);
    void *block = alloc_without_growing(pile, size);
    if (!block && grow(pile, size)) block = alloc_without_growing(pile, size);
    write_cursor(pile);
    return block;
}

static bool is_under_top(const struct chunk *chunk, const char *start, size_t size) {
    return chunk && size <= chunk->used && (size_t)(start - chunk->base) <= chunk->used - size;
}

bool pile_holds(struct pile *pile, const void *block, size_t size) {
    size = sumac_cursor_step(size);
    read_cursor(pile);
    const struct chunk *chunk = *chunk_find(&pile->chunks, block);
    return is_under_top(chunk, block, size) &&
           chunk_is_solid(chunk, (const char *)block - chunk->base, size);
}

static bool free_range(struct pile *pile, char *start, size_t size) {
    struct chunk **link = chunk_find(&pile->chunks, start);
    struct chunk *chunk = *link;
    if (!is_under_top(chunk, start, size)) return false;
    size_t offset = start - chunk->base;
    if (chunk == pile->chunks && !chunk->holes && offset + size == chunk->used) {
        chunk->used = offset;
    } else {
        if (!chunk_add_hole(chunk, offset, size)) return false;
        pile->holes += size;
        if (chunk != pile->chunks && chunk->holes == chunk->used) retire(pile, link);
    }
    settle(pile);
    return true;
}

bool pile_free(struct pile *pile, void *block, size_t size) {
    read_cursor(pile);
    bool freed = free_range(pile, block, sumac_cursor_step(size));
    write_cursor(pile);
    return freed;
}

/* Adds `size` to the block that starts at `block` and ends at `end`. */
static bool extend(struct pile *pile, char *block, char *end, size_t size) {
    struct chunk *chunk = *chunk_find(&pile->chunks, block);
    if (!chunk) return false;
    size_t offset = end - chunk->base;
    if (chunk == pile->chunks && offset == chunk->used)
        return size <= room(pile) && bump(pile, size);
    if (!chunk_take_hole(chunk, offset, size)) return false;
    pile->holes -= size;
    return true;
}

bool pile_resize(struct pile *pile, void *block, size_t size, size_t new_size) {
    size = sumac_cursor_step(size);
    new_size = sumac_cursor_step(new_size);
    if (new_size == size) return true;
    read_cursor(pile);
    settle(pile);
    bool resized = new_size > size ? extend(pile, block, (char *)block + size, new_size - size)
                                   : free_range(pile, (char *)block + new_size, size - new_size);
    write_cursor(pile);
    return resized;
}

size_t pile_height(struct pile *pile) {
    read_cursor(pile);
    if (pile->holes) {
        settle(pile);
        write_cursor(pile);
    }
    return height(pile);
}

void pile_cut_back(struct pile *pile, size_t to) {
    read_cursor(pile);
    if (!pile->chunks || to >= height(pile)) return;
    while (pile->chunks->next && pile->below > to) retire(pile, &pile->chunks);
    cut_chunk_back(pile, pile->chunks, to - pile->below);
    settle(pile);
    write_cursor(pile);
}

bool pile_reserve(struct pile *pile) {
    if (pile->chunks) return true;
    if (!grow(pile, *pile->first_size)) return false;
    settle(pile);
    write_cursor(pile);
    return true;
}

void pile_collect(struct pile *pile) {
    read_cursor(pile);
    settle(pile);
    if (pile->chunks && !pile->chunks->used) retire(pile, &pile->chunks);
    chunk_destroy_list(take_spare(pile));
    write_cursor(pile);
}

void pile_destroy(struct pile *pile) {
    pile_cut_back(pile, 0);
    pile_collect(pile);
}

void pile_get_stats(struct pile *pile, struct sumac_allocator_stats *stats) {
    read_cursor(pile);
    stats->reserved = chunk_list_size(pile->chunks) + chunk_list_size(pile->spare);
    stats->in_use = in_use(pile);
    stats->peak = pile->peak;
    stats->largest_free = larger(room(pile), chunk_list_size(pile->spare));
    if (!pile->reuses_holes || pile->holes < in_use(pile)) return;
    for (const struct chunk *chunk = pile->chunks; chunk; chunk = chunk->next)
        stats->largest_free = larger(stats->largest_free, chunk_largest_hole(chunk));
}
