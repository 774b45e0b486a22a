#include "track/core/header.h"

#include "track/core/site.h"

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
    if (header_has_ordinary_intact_tail(header)) return false;
    const unsigned char *bytes = (unsigned char *)header_bytes(header);
    ptrdiff_t end = header->size, tail_end = end + tail_size(header), front = front_size(header);
    for (*offset = end; *offset < tail_end; ++*offset)
        if (bytes[*offset] != tail_byte(header, *offset - end)) return true;
    for (*offset = -1; *offset >= -front; --*offset)
        if (bytes[*offset] != GUARD_BYTE) return true;
    return false;
}

bool header_read(struct heap_block slot, struct tracked_block *block) {
    *block = (struct tracked_block){(struct header *)slot.start, .capacity = slot.size};
    return !partition_is_untracked(slot.partition) &&
           header_decode(slot, slot.start, site_count(), &block->header);
}

bool header_read_at(const void *pointer, struct tracked_block *block) {
    struct heap_block slot;
    return heap_locate(pointer, &slot) == HEAP_BLOCK && header_read(slot, block) &&
           tracked_bytes(block) == pointer;
}

void header_uncount(struct track_thread *thread, const struct tracked_block *block) {
    if (UNLIKELY(block->header.state == BLOCK_INTERNAL))
        thread_count(&thread->internal_bytes, -block->capacity);
    if (UNLIKELY(!block_state_is_numbered(block->header.state))) return;
    thread_count(&thread->live_blocks, SIZE_MAX);
    thread_count(&thread->live_bytes, -(size_t)block->header.size);
}
