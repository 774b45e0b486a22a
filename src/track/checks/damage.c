#include "track/checks/damage.h"

#include "track/checks/fill.h"
#include "track/view.h"

static bool check_live(const struct header *header, struct heap_error *error) {
    ptrdiff_t offset;
    return header_is_checked(header) && header_find_broken_guard(header, &offset) &&
           error_set(error, offset < 0 ? ERROR_UNDERRUN : ERROR_OVERRUN, header, offset);
}

static bool check_freed(const struct header *header, struct heap_error *error) {
    if (!header->filled) return false;
    size_t filled = align_up(header->size, sizeof(fill_unit));
    size_t offset = fill_find_change(header_bytes(header), filled, SUMAC_FILL_FREED);
    return offset != SIZE_MAX &&
           error_set(error, ERROR_WRITE_AFTER_FREE, header, (ptrdiff_t)offset);
}

/* A header is more often destroyed by an overrun of the block before it than by an underrun. */
static bool find_overrun_before(struct heap_block block, struct heap_error *error) {
    struct heap_block before;
    if (heap_locate(block.start - 1, &before) != HEAP_BLOCK || before.partition != PARTITION_FULL)
        return false;
    const struct header *header = (const struct header *)before.start;
    return header_is_live(header) && check_live(header, error) && error->kind == ERROR_OVERRUN;
}

static bool explain_bad_header(struct heap_block block, struct heap_error *error) {
    const struct header *address = (const struct header *)block.start;
    if (address->guard == GUARD_WORD && find_overrun_before(block, error)) return true;
    if (tracker_recover_header(&own_tracker, block, &error->header)) {
        error->kind = ERROR_UNDERRUN;
        error->address = address;
    } else if (!find_overrun_before(block, error)) {
        *error = (struct heap_error){.kind = ERROR_LOST_HEADER, .pointer = address + 1};
    }
    return true;
}

static bool check_compact(struct heap_block block, struct heap_error *error) {
    if (header_read(block, &(struct tracked_block){0})) return false;
    *error = (struct heap_error){.kind = ERROR_LOST_COMPACT_HEADER,
                                 .pointer = block.start + COMPACT_PREFIX};
    return true;
}

bool damage_find(struct heap_block block, struct heap_error *error) {
    if (block.partition == PARTITION_COMPACT) return check_compact(block, error);
    const struct header *header = (const struct header *)block.start;
    if (header_is_live(header)) return check_live(header, error);
    if (header_is_freed(header)) return check_freed(header, error);
    return explain_bad_header(block, error);
}
