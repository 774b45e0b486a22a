#include "track/core/header.h"

#include "heap/local/classes.h"
#include "os/map.h"
#include "track/core/site.h"
#include "track/threads/numbers.h"

size_t header_guard_page_offset(const struct header *header) {
    return os_page_size() + align_up(header->size, os_page_size());
}

size_t header_unusual_offset(const struct header *header) {
    if (header_is_compact(header)) return COMPACT_PREFIX;
    size_t alignment = (size_t)1 << header->alignment_log2;
    if (header->guard_page)
        return align_down(header_guard_page_offset(header) - header->size, alignment);
    return max_size(alignment, HEADER_SIZE);
}

static size_t front_size(const struct header *header) {
    return header_offset(header) > HEADER_SIZE ? FRONT_SIZE : 0;
}

/* Before a guard page, the tail is whatever the block's alignment leaves over. */
static size_t tail_size(const struct header *header) {
    if (!header->guard_page) return TAIL_SIZE;
    return header_guard_page_offset(header) - header_offset(header) - header->size;
}

static unsigned char tail_byte(const struct header *header, size_t index) {
    return index < TAIL_SIZE ? (unsigned char)(tail_for(header->site) >> 8 * index) : GUARD_BYTE;
}

void header_write_guards(const struct header *header) {
    unsigned char *bytes = (unsigned char *)header_bytes(header);
    memset(bytes - front_size(header), GUARD_BYTE, front_size(header));
    for (size_t i = 0, size = tail_size(header); i < size; i++)
        bytes[header->size + i] = tail_byte(header, i);
}

bool header_find_broken_guard(const struct header *header, ptrdiff_t *offset) {
    const unsigned char *bytes = (unsigned char *)header_bytes(header);
    ptrdiff_t end = header->size, tail_end = end + tail_size(header), front = front_size(header);
    for (*offset = end; *offset < tail_end; ++*offset)
        if (bytes[*offset] != tail_byte(header, *offset - end)) return true;
    for (*offset = -1; *offset >= -front; --*offset)
        if (bytes[*offset] != GUARD_BYTE) return true;
    return false;
}

static struct header expand(const struct compact_header *compact) {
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

/* There is no room for a checksum, so the fields must vouch for each other. */
static bool is_plausible(const struct compact_header *compact, size_t capacity) {
    return compact->mark == COMPACT_MARK && compact->size <= SMALL_MAX &&
           size_classes[PARTITION_COMPACT][class_of(compact->size)].size == capacity &&
           compact->site < site_count() &&
           !compact->number != block_state_is_numbered(compact->state);
}

bool header_read(struct heap_block slot, struct tracked_block *block) {
    *block = (struct tracked_block){(struct header *)slot.start, .capacity = slot.size};
    if (slot.partition == PARTITION_COMPACT) {
        block->header = expand((const struct compact_header *)slot.start);
        return is_plausible((const struct compact_header *)slot.start, slot.size);
    }
    if (slot.partition != PARTITION_FULL) return false;
    block->header = *block->address;
    return header_is_live(block->address) || header_is_freed(block->address);
}

bool header_read_at(const void *pointer, struct tracked_block *block) {
    struct heap_block slot;
    return heap_locate(pointer, &slot) == HEAP_BLOCK && header_read(slot, block) &&
           tracked_bytes(block) == pointer;
}

/* The block is taken to fill its class. */
static bool recover_compact(struct heap_block slot, struct header *recovered) {
    const struct compact_header *compact = (const struct compact_header *)slot.start;
    bool is_named =
        compact->number && numbers_may_include(compact->number) && compact->site < site_count();
    *recovered = expand(&(struct compact_header){.size = slot.size - COMPACT_PREFIX,
                                                 .state = is_named ? BLOCK_LIVE : BLOCK_UNTRACKED,
                                                 .name = is_named ? compact->name : 0});
    return is_named;
}

bool header_recover(struct heap_block slot, struct header *recovered) {
    if (slot.partition == PARTITION_COMPACT) return recover_compact(slot, recovered);
    const struct header *address = (const struct header *)slot.start;
    size_t capacity = slot.size;
    *recovered = *address;
    if (recovered->checksum == header_checksum(address, address) && !recovered->freed) return true;

    /* Only an ordinary block has its header within reach of an underrun. */
    if (recovered->freed || recovered->guard_page || capacity < HEADER_SIZE + TAIL_SIZE ||
        recovered->size > capacity - HEADER_SIZE - TAIL_SIZE)
        return false;
    uint64_t tail = tail_read((const char *)address + HEADER_SIZE + recovered->size);
    uint32_t site = (uint32_t)(tail >> 32) ^ GUARD_WORD;
    if ((uint32_t)tail != GUARD_WORD || site >= site_count()) return false;

    if (!numbers_may_include(recovered->number) || !header_is_ordinary(recovered)) {
        recovered->number = 0;
        recovered->level = LEVEL_FULL;
    }
    uint32_t made = atomic_load(&stack_data(site_get(site)->stack)->count);
    if (recovered->site != site || recovered->ordinal > made) recovered->ordinal = 0;
    recovered->site = site;
    recovered->alignment_log2 = HEADER_ALIGNMENT_LOG2;
    return true;
}

struct block header_describe(const struct header *header, const void *address) {
    return (struct block){
        .address = (uintptr_t)address + header_offset(header),
        .size = header->size,
        .number = header->number,
        .site = header->site,
        .ordinal = header->ordinal,
        .kind = header->kind,
        .state = header->state,
        .tag = header->tag,
        .resized = header->resized,
        .sampled = header->level == LEVEL_SAMPLE,
    };
}

void header_uncount(struct track_thread *thread, const struct tracked_block *block) {
    if (UNLIKELY(block->header.state == BLOCK_INTERNAL))
        thread_count(&thread->internal_bytes, -block->capacity);
    if (UNLIKELY(!block_state_is_numbered(block->header.state))) return;
    thread_count(&thread->live_blocks, SIZE_MAX);
    thread_count(&thread->live_bytes, -(size_t)block->header.size);
}
