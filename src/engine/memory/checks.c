#include "checks.h"

#include <string.h>

/* Freed memory is filled in pieces of this size. The option fill_limit applies to each call of
 * sumac_fill, so one call for a range of many blocks would leave most of them unfilled. */
enum { FILL_PIECE = 4096 };

void checks_poison(void *start, size_t size) {
    if (__asan_poison_memory_region) __asan_poison_memory_region(start, size);
}

void checks_unpoison(void *start, size_t size) {
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(start, size);
}

static void register_block(void *block, size_t size, const void *caller) {
    sumac_site outer = sumac_use_site(sumac_capture_site(caller, NULL, 0));
    sumac_tag tag = sumac_set_tag(SUMAC_NO_TAG);
    sumac_register_block(block, size);
    sumac_set_tag(tag);
    sumac_use_site(outer);
}

void *checks_on_alloc(void *block, size_t size, const void *caller) {
    if (!block) return NULL;
    checks_unpoison(block, size);
    sumac_fill(block, size, SUMAC_FILL_NEW);
    register_block(block, size, caller);
    return block;
}

static void fill_freed(char *start, size_t size) {
    checks_unpoison(start, size);
    for (size_t at = 0; at < size; at += FILL_PIECE)
        sumac_fill(start + at, smaller(FILL_PIECE, size - at), SUMAC_FILL_FREED);
    checks_poison(start, size);
}

void checks_on_release(void *start, size_t size) {
    sumac_unregister_range(start, size);
    fill_freed(start, size);
}

const char *checks_find_write(const char *start, size_t size) {
    /* The options decide how much of each piece was filled. Filling a zeroed piece shows how much,
     * because no byte of the pattern is zero. */
    uint32_t words[FILL_PIECE / sizeof(uint32_t)] = {0};
    const char *expected = (const char *)words;
    sumac_fill(words, sizeof words, SUMAC_FILL_FREED);
    size_t filled = strnlen(expected, FILL_PIECE);
    if (!filled) return NULL;
    checks_unpoison((void *)start, size);
    const char *changed = NULL;
    for (size_t at = 0; at < size && !changed; at += FILL_PIECE) {
        if (!memcmp(start + at, expected, smaller(filled, size - at))) continue;
        for (changed = start + at; changed < start + at + filled - 1 && *changed == *expected;)
            changed++, expected++;
    }
    checks_poison((void *)start, size);
    return changed;
}

void checks_wipe(char *start, size_t size) {
    for (char *end = start + size; start < end; start += size) {
        size = smaller(FILL_PIECE - (uintptr_t)start % FILL_PIECE, end - start);
        if (*start || memcmp(start, start + 1, size - 1) != 0) memset(start, 0, size);
    }
}

size_t checks_bump_capacity(sumac_allocator *self, void *block, size_t size) {
    (void)self, (void)block;
    return checks_capacity(size, SUMAC_BLOCK_ALIGNMENT);
}

void checks_report_size(const char *name, const void *block, size_t size, size_t claimed,
                        sumac_site allocated_at, const void *caller) {
    CHECKS_REPORT(caller, allocated_at, SUMAC_NO_SITE,
                  "wrong size: the %s block %p has %zu bytes, not %zu; pass the size that it was "
                  "allocated with, or a buffer's capacity",
                  name, block, size, claimed);
}

static bool is_registered_at(const struct sumac_block *info, const void *block) {
    return info->flags & SUMAC_BLOCK_REGISTERED && info->address == block;
}

void checks_report_invalid(const struct scratch_kind *kind, const void *block, const void *caller) {
    struct sumac_block info = sumac_block_info(block);
    if (kind->per_thread && is_registered_at(&info, block))
        CHECKS_REPORT(caller, info.site, SUMAC_NO_SITE,
                      "wrong thread or allocator: %p is not in this thread's %s memory; free it "
                      "where it was allocated, or use the heap slot",
                      block, kind->name);
    else
        CHECKS_REPORT(caller, info.site, SUMAC_NO_SITE,
                      "%p is not a live %s block of that size; it was freed already, or came from "
                      "another %s",
                      block, kind->name, kind->per_thread ? "thread or allocator" : "allocator");
}

/* Returns whether the block may be freed or resized. It also corrects `*size`, so that a wrong size
 * does no harm under on_error=log. If the tracker had no memory to register the block, only
 * kind->holds is asked. */
static bool check_block(struct scratch_kind *kind, void *block, size_t *size, const void *caller) {
    struct sumac_block info = sumac_block_info(block);
    size_t claimed = *size;
    if (is_registered_at(&info, block)) *size = info.size;
    bool is_interior = info.flags & SUMAC_BLOCK_REGISTERED && info.address != block;
    if (is_interior || !kind->holds(kind, block, *size)) {
        checks_report_invalid(kind, block, caller);
        return false;
    }
    if (claimed != *size) checks_report_size(kind->name, block, *size, claimed, info.site, caller);
    return true;
}

void checks_free(struct scratch_kind *kind, void *block, size_t size, const void *caller) {
    if (!check_block(kind, block, &size, caller)) return;
    sumac_unregister_block(block);
    fill_freed(block, sumac_cursor_step(size));
    kind->free(kind, block, size);
}

bool checks_resize(struct scratch_kind *kind, void *block, size_t size, size_t new_size,
                   const void *caller) {
    if (!check_block(kind, block, &size, caller)) return false;
    /* The tail is filled first: shrinking cannot fail, and another thread may reuse it at once. */
    if (new_size < size) fill_freed((char *)block + new_size, sumac_cursor_step(size) - new_size);
    if (!kind->resize(kind, block, size, new_size)) return false;
    checks_unpoison(block, new_size);
    if (new_size > size) sumac_fill((char *)block + size, new_size - size, SUMAC_FILL_NEW);
    sumac_unregister_block(block);
    register_block(block, new_size, caller);
    return true;
}
