/* Decodes headers. This file reads none of the tracker's variables, so the command can link it to
 * read a core file. */
#include "heap/local/classes.h"
#include "os/map.h"
#include "track/core/header.h"

size_t header_guard_page_offset(const struct header *header) {
    return os_page_size() + align_up(header->size, os_page_size());
}

size_t header_unusual_offset(const struct header *header) {
    size_t alignment = (size_t)1 << header->alignment_log2;
    if (header->guard_page)
        return align_down(header_guard_page_offset(header) - header->size, alignment);
    return max_size(alignment, HEADER_SIZE);
}

struct header header_expand(const struct compact_header *compact) {
    return (struct header){.size = compact->size,
                           .tag = compact->tag,
                           .kind = compact->kind,
                           .state = compact->state,
                           .resized = compact->resized,
                           .freed = compact->freed,
                           .number = compact->number,
                           .level = LEVEL_LEAKS,
                           .alignment_log2 = COMPACT_ALIGNMENT_LOG2,
                           .site = compact->site,
                           .ordinal = compact->ordinal};
}

/* A compact header has no room for a checksum, so it is taken as intact if its fields agree with
 * each other and with the slot. */
static bool is_plausible(const struct compact_header *compact, size_t capacity, uint32_t sites) {
    return compact->mark == COMPACT_MARK && compact->size <= SMALL_MAX &&
           size_classes[PARTITION_COMPACT][class_of(compact->size)].size == capacity &&
           compact->site < sites && !compact->number != block_state_is_numbered(compact->state);
}

bool header_decode(struct heap_block slot, const void *bytes, uint32_t sites,
                   struct header *header) {
    if (slot.partition == PARTITION_COMPACT) {
        *header = header_expand(bytes);
        return is_plausible(bytes, slot.size, sites);
    }
    *header = *(const struct header *)bytes;
    uint32_t checksum = header_checksum(header, slot.start);
    return header->freed ? header->freed_checksum == (checksum ^ header->free_site)
                         : header->guard == GUARD_WORD && header->checksum == checksum;
}
