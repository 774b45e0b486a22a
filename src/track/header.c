#include "track/header.h"

#include "os/map.h"
#include "track/site.h"

size_t header_fence_offset(const struct header *header) {
    return os_page_size() + align_up(header->size, os_page_size());
}

size_t header_unusual_offset(const struct header *header) {
    size_t alignment = (size_t)1 << header->alignment_log2;
    if (header->fenced) return align_down(header_fence_offset(header) - header->size, alignment);
    return max_size(alignment, HEADER_SIZE);
}

static size_t front_size(const struct header *header) {
    return header_offset(header) > HEADER_SIZE ? FRONT_SIZE : 0;
}

/* A fenced block's tail is whatever alignment leaves before the shut page. */
static size_t tail_size(const struct header *header) {
    if (!header->fenced) return TAIL_SIZE;
    return header_fence_offset(header) - header_offset(header) - header->size;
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

bool header_salvage(const struct header *home, size_t capacity, struct header *salvaged) {
    *salvaged = *home;
    if (salvaged->seal == header_checksum(home, home) && !salvaged->freed) return true;

    /* Only an ordinary block has its header within reach of an underrun. */
    if (salvaged->freed || salvaged->fenced || capacity < HEADER_SIZE + TAIL_SIZE ||
        salvaged->size > capacity - HEADER_SIZE - TAIL_SIZE)
        return false;
    uint64_t tail = tail_read((const char *)home + HEADER_SIZE + salvaged->size);
    uint32_t site = (uint32_t)(tail >> 32) ^ GUARD_WORD;
    if ((uint32_t)tail != GUARD_WORD || site >= site_count()) return false;

    if (salvaged->number > blocks_last_number() || !header_is_ordinary(salvaged))
        salvaged->number = 0;
    uint32_t made = atomic_load(&stack_notes(site_get(site)->stack)->count);
    if (salvaged->site != site || salvaged->ordinal > made) salvaged->ordinal = 0;
    salvaged->site = site;
    salvaged->alignment_log2 = HEADER_ALIGNMENT_LOG2;
    return true;
}

struct block header_describe(const struct header *header, const void *home) {
    return (struct block){
        .address = (uintptr_t)home + header_offset(header),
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
