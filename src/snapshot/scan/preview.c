#include "snapshot/scan/preview.h"

enum {
    LONGEST = 80,
    SEARCHED = 256, /* bytes at the start of a block */
    /* Numbers and addresses often look like a few letters. So text must be longer if it does not
     * start where a pointer points. */
    SHORTEST_AT_START = 4,
    SHORTEST_INSIDE = 7,
};

/* A copy of the subject's memory at `address`. It is long enough for the longest text to start at
 * the last byte that is searched. */
struct excerpt {
    uintptr_t address;
    size_t size;
    _Alignas(uintptr_t) unsigned char bytes[SEARCHED + LONGEST + 8];
};

struct piece {
    uintptr_t address;
    size_t length;
    char text[LONGEST + 4];
};

static void read_excerpt(const struct inspection *inspection, uintptr_t start, uint64_t size,
                         struct excerpt *excerpt) {
    excerpt->address = start;
    excerpt->size = size < sizeof excerpt->bytes ? (size_t)size : sizeof excerpt->bytes;
    memory_copy(subject_memory(inspection->subject), start, excerpt->bytes, excerpt->size);
}

static bool is_word_at(const struct excerpt *excerpt, size_t at) {
    return (excerpt->address + at) % sizeof(uintptr_t) == 0 &&
           at + sizeof(uintptr_t) <= excerpt->size;
}

static uintptr_t word_at(const struct excerpt *excerpt, size_t at) {
    return *(const any_word *)(excerpt->bytes + at);
}

static bool is_address_at(const struct inspection *inspection, const struct excerpt *excerpt,
                          size_t at) {
    return is_word_at(excerpt, at) &&
           layout_area_at(&inspection->subject->layout, word_at(excerpt, at));
}

/* The size of the printable ASCII or UTF-8 character here, or 0. */
static size_t character_size(const unsigned char *at, size_t room) {
    if (*at >= ' ' && *at < 0x7f) return 1;
    size_t size = *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf5 ? 4 : 0;
    if (size > room) return 0;
    for (size_t i = 1; i < size; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    return size;
}

/* A run of characters counts as text if it ends in a terminator, a line break, a tab or the end of
 * its memory, or is LONGEST bytes long. One byte repeated is a fill pattern, and does not count. */
static bool text_at(const struct excerpt *excerpt, size_t at, size_t shortest,
                    struct piece *piece) {
    const unsigned char *text = excerpt->bytes + at;
    size_t room = excerpt->size - at, length = 0, size;
    bool varies = false;
    while (length < min_size(room, LONGEST) &&
           (size = character_size(text + length, room - length))) {
        varies |= text[length] != text[0];
        length += size;
    }
    bool ends_well = length >= min_size(room, LONGEST) || !text[length] || text[length] == '\n' ||
                     text[length] == '\r' || text[length] == '\t';
    if (!ends_well || !varies || length < shortest) return false;
    *piece = (struct piece){.address = excerpt->address + at, .length = length};
    memcpy(piece->text, text, length);
    return true;
}

/* A word that is an address is no text, whatever its bytes look like. */
static bool text_inside(const struct inspection *inspection, const struct excerpt *block,
                        struct piece *piece) {
    for (size_t at = 0; at < min_size(block->size, SEARCHED); at++) {
        if (sizeof(uintptr_t) == 8 && is_address_at(inspection, block, at))
            at += sizeof(uintptr_t) - 1;
        else if (text_at(block, at, at ? SHORTEST_INSIDE : SHORTEST_AT_START, piece))
            return true;
    }
    return false;
}

/* How many bytes of text there can be at an address. The address may be in a module, as a literal
 * is, or in any block. A short std::string points into its own block. */
static uint64_t room_at(const struct inspection *inspection, uintptr_t address) {
    const struct layout *layout = &inspection->subject->layout;
    uint32_t index = pointers_node_at(inspection, address);
    if (index != SNAPSHOT_NONE)
        return node_at(inspection, index)->address + node_at(inspection, index)->size - address;
    const struct area *area =
        layout_module_at(layout, address) ? layout_area_at(layout, address) : NULL;
    return area && area->readable ? area->end - address : 0;
}

static bool text_through_pointers(const struct inspection *inspection, const struct excerpt *block,
                                  struct piece *piece) {
    for (size_t at = 0; at + sizeof(uintptr_t) <= SEARCHED; at++) {
        uint64_t room = is_word_at(block, at) ? room_at(inspection, word_at(block, at)) : 0;
        if (!room) continue;
        struct excerpt target;
        read_excerpt(inspection, word_at(block, at), room, &target);
        if (text_at(&target, 0, SHORTEST_AT_START, piece) &&
            !(piece->length < sizeof(uintptr_t) && is_address_at(inspection, &target, 0)))
            return true;
    }
    return false;
}

void find_previews(const struct inspection *inspection, struct array *previews) {
    for (uint32_t i = 0; i < inspection->nodes.count; i++) {
        const struct snapshot_node *node = node_at(inspection, i);
        if (!facts_at(inspection, i)->is_tracked || node->traits & SNAPSHOT_NODE_INTERNAL) continue;
        struct excerpt block;
        struct piece piece;
        read_excerpt(inspection, node->address, node->size, &block);
        if (!text_inside(inspection, &block, &piece) &&
            !text_through_pointers(inspection, &block, &piece))
            continue;
        struct snapshot_preview preview = {.block = node->block,
                                           .text = tables_text(inspection->tables, piece.text),
                                           .indirect = piece.address - node->address >= node->size};
        array_append(previews, &preview, 1);
    }
}
