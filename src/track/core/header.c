#include "track/core/header.h"

#include "os/map.h"
#include "track/core/counts.h"
#include "track/core/site.h"

size_t header_guard_page_offset(const struct header *header) {
    return os_page_size() + align_up(header->size, os_page_size());
}

size_t header_unusual_offset(const struct header *header) {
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

bool header_recover(const struct header *address, size_t capacity, struct header *recovered) {
    *recovered = *address;
    if (recovered->checksum == header_checksum(address, address) && !recovered->freed) return true;

    /* Only an ordinary block has its header within reach of an underrun. */
    if (recovered->freed || recovered->guard_page || capacity < HEADER_SIZE + TAIL_SIZE ||
        recovered->size > capacity - HEADER_SIZE - TAIL_SIZE)
        return false;
    uint64_t tail = tail_read((const char *)address + HEADER_SIZE + recovered->size);
    uint32_t site = (uint32_t)(tail >> 32) ^ GUARD_WORD;
    if ((uint32_t)tail != GUARD_WORD || site >= site_count()) return false;

    if (recovered->number > counts_last_number() || !header_is_ordinary(recovered))
        recovered->number = 0;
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
    };
}

void header_uncount(struct track_thread *thread, const struct header *header, size_t capacity) {
    if (UNLIKELY(header->state == BLOCK_INTERNAL)) return counts_add_internal(-capacity);
    thread_count(&thread->live_blocks, SIZE_MAX);
    thread_count(&thread->live_bytes, -(size_t)header->size);
}
