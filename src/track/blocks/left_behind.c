#include "track/blocks/left_behind.h"

#include "format/libraries.h"
#include "heap/fast.h"
#include "os/private_map.h"
#include "stack/modules/loader.h"
#include "track/blocks/live.h"
#include "track/core/level.h"

const struct left_behind *_Atomic left_behind_first;
static struct shared_pool pool = PRIVATE_POOL;

bool left_behind_applies_to(const void *in_module) {
    struct image image;
    return in_module && tracker_has_started() && loader_find((uintptr_t)in_module, &image) &&
           library_traits(image.name) & LIBRARY_KNOWN && !loader_is_permanent(&image);
}

static void note_if_block(const void *pointer) {
    struct block block;
    if (!(TRACKED_PARTITIONS >> heap_partition_at(pointer) & 1) || !blocks_find(pointer, &block))
        return;
    struct left_behind *entry =
        shared_pool_alloc(&pool, sizeof *entry, _Alignof(struct left_behind));
    if (!entry) return;
    *entry = (struct left_behind){NULL, (uintptr_t)block.address, block.number};
    while (!atomic_compare_exchange_weak(&left_behind_first, &entry->next, entry)) continue;
}

/* Skips the part that the loader made read-only (RELRO). That part has no pointer to the heap, and
 * is most of a large library's data. */
READS_ANYTHING static void note_segment(const struct image *image, const ElfW(Phdr) * segment) {
    const ElfW(Phdr) *sealed = image_header(image, PT_GNU_RELRO);
    uintptr_t at = segment->p_vaddr, end = segment->p_vaddr + segment->p_memsz;
    if (sealed && at >= sealed->p_vaddr) at = max_size(at, sealed->p_vaddr + sealed->p_memsz);
    for (at = align_up(at, sizeof at); at + sizeof at <= end; at += sizeof at)
        note_if_block(*(void *const *)(image->bias + at));
}

void left_behind_note(const void *in_module) {
    KEEP_ERRNO();
    struct image image;
    if (!loader_find((uintptr_t)in_module, &image)) return;
    for (const ElfW(Phdr) *at = image.headers; at < image.headers + image.header_count; at++)
        if (at->p_type == PT_LOAD && at->p_flags & PF_W) note_segment(&image, at);
}
