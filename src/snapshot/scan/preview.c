#include "snapshot/scan/preview.h"

enum {
    LONGEST = 80,
    SEARCHED = 256, /* bytes at the start of a block */
    /* Numbers and addresses often look like a few letters. So text must be longer if it does not
     * start where a pointer points. */
    SHORTEST_AT_START = 4,
    SHORTEST_INSIDE = 7,
};

struct piece {
    const unsigned char *start;
    size_t length;
};

/* The size of the printable ASCII or UTF-8 character here, or 0. */
READS_ANYTHING static size_t character_size(const unsigned char *at, size_t room) {
    if (*at >= ' ' && *at < 0x7f) return 1;
    size_t size = *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf5 ? 4 : 0;
    if (size > room) return 0;
    for (size_t i = 1; i < size; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    return size;
}

/* A run of characters counts as text if it ends in a terminator, a line break, a tab or the end of
 * its memory, or is LONGEST bytes long. One byte repeated is a fill pattern, and does not count. */
READS_ANYTHING static struct piece text_at(uintptr_t start, uintptr_t end, size_t shortest) {
    const unsigned char *text = (const unsigned char *)start;
    size_t room = end - start, length = 0, size;
    bool varies = false;
    while (length < min_size(room, LONGEST) &&
           (size = character_size(text + length, room - length))) {
        varies |= text[length] != text[0];
        length += size;
    }
    bool ends_well = length >= min_size(room, LONGEST) || !text[length] || text[length] == '\n' ||
                     text[length] == '\r' || text[length] == '\t';
    return (struct piece){text, ends_well && varies && length >= shortest ? length : 0};
}

/* A word that is an address is no text, whatever its bytes look like. */
READS_ANYTHING static struct piece text_inside(const struct inspection *inspection, uintptr_t start,
                                               uintptr_t end) {
    for (uintptr_t at = start; at < min_size(end, start + SEARCHED); at++) {
        if (at % sizeof at == 0 && end - at >= sizeof at && sizeof at == 8 &&
            layout_area_at(&inspection->layout, *(const uintptr_t *)at)) {
            at += sizeof at - 1;
            continue;
        }
        struct piece piece = text_at(at, end, at == start ? SHORTEST_AT_START : SHORTEST_INSIDE);
        if (piece.length) return piece;
    }
    return (struct piece){0};
}

/* Text in any block, including this one as with a short std::string, or a literal in a module. */
static struct piece text_pointed_to(const struct inspection *inspection, uintptr_t address) {
    uint32_t index = pointers_block_at(inspection, address);
    if (index != SNAPSHOT_NONE) {
        const struct snapshot_block *block = &inspection->blocks[index];
        return text_at(address, block->address + block->size, SHORTEST_AT_START);
    }
    if (!layout_module_at(&inspection->layout, address)) return (struct piece){0};
    const struct area *area = layout_area_at(&inspection->layout, address);
    if (!area || !area->readable) return (struct piece){0};
    return text_at(address, area->end, SHORTEST_AT_START);
}

READS_ANYTHING static bool looks_like_address(const struct inspection *inspection,
                                              struct piece piece) {
    uintptr_t at = (uintptr_t)piece.start;
    return piece.length < sizeof at && at % sizeof at == 0 &&
           layout_area_at(&inspection->layout, *(const uintptr_t *)at);
}

READS_ANYTHING static struct piece text_through_pointers(const struct inspection *inspection,
                                                         uintptr_t start, uintptr_t end) {
    end = min_size(end, start + SEARCHED);
    for (uintptr_t at = align_up(start, sizeof at); at + sizeof at <= end; at += sizeof at) {
        struct piece piece = text_pointed_to(inspection, *(const uintptr_t *)at);
        if (piece.length && !looks_like_address(inspection, piece)) return piece;
    }
    return (struct piece){0};
}

READS_ANYTHING static uint32_t keep(struct tables *tables, struct piece piece) {
    char text[LONGEST + 4];
    for (size_t i = 0; i < piece.length; i++) text[i] = ((volatile const char *)piece.start)[i];
    text[piece.length] = '\0';
    return tables_text(tables, text);
}

void find_previews(const struct inspection *inspection, struct array *previews) {
    for (size_t i = 0; i < inspection->starts.count; i++) {
        const struct snapshot_block *block = &inspection->blocks[i];
        if (block->state == SNAPSHOT_INTERNAL || block->state == SNAPSHOT_UNTRACKED) continue;
        uintptr_t start = block->address, end = start + block->size;
        struct piece piece = text_inside(inspection, start, end);
        if (!piece.length) piece = text_through_pointers(inspection, start, end);
        if (!piece.length) continue;
        struct snapshot_preview preview = {
            .block = i,
            .text = keep(inspection->tables, piece),
            .indirect = (uintptr_t)piece.start < start || (uintptr_t)piece.start >= end,
        };
        array_append(previews, &preview, 1);
    }
}
