#include "stack/dwarf/eh_frame.h"

/* A pointer's encoding is a format in the low bits and what it is relative to in the high ones. */
enum {
    FORMAT_MASK = 0x0f,
    FORMAT_WORD = 0x00,
    FORMAT_ULEB = 0x01,
    FORMAT_U16 = 0x02,
    FORMAT_U32 = 0x03,
    FORMAT_U64 = 0x04,
    FORMAT_SLEB = 0x09,
    FORMAT_S16 = 0x0a,
    FORMAT_S32 = 0x0b,
    FORMAT_S64 = 0x0c,
    RELATIVE_MASK = 0xf0,
    RELATIVE_TO_NOTHING = 0x00,
    RELATIVE_TO_ITSELF = 0x10,
    RELATIVE_TO_INDEX = 0x30,
    INDIRECT = 0x80,
    ENCODING_OMITTED = 0xff,
};

enum { INDEX_VERSION = 1, INDEX_ENTRY_SIZE = 8 };

static uint64_t read_format(struct cursor *cursor, uint8_t encoding) {
    switch (encoding & FORMAT_MASK) {
    case FORMAT_WORD:
        return cursor_unsigned(cursor, sizeof(uintptr_t));
    case FORMAT_ULEB:
        return cursor_uleb(cursor);
    case FORMAT_U16:
        return cursor_unsigned(cursor, 2);
    case FORMAT_U32:
        return cursor_unsigned(cursor, 4);
    case FORMAT_SLEB:
        return cursor_sleb(cursor);
    case FORMAT_S16:
        return cursor_signed(cursor, 2);
    case FORMAT_S32:
        return cursor_signed(cursor, 4);
    case FORMAT_U64:
    case FORMAT_S64:
        return cursor_unsigned(cursor, 8);
    default:
        return cursor_fail(cursor);
    }
}

uintptr_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding) {
    uintptr_t itself = (uintptr_t)cursor->at;
    uintptr_t value = read_format(cursor, encoding);
    switch (encoding & RELATIVE_MASK) {
    case RELATIVE_TO_NOTHING:
        return value;
    case RELATIVE_TO_ITSELF:
        return itself + value;
    default:
        return cursor_fail(cursor);
    }
}

/* Splits off one entry, without its length. The entry that ends the section is empty. */
static struct cursor take_entry(struct cursor *section) {
    uint64_t length = cursor_unsigned(section, 4);
    if (length == UINT32_MAX) length = cursor_unsigned(section, 8);
    return cursor_take(section, length);
}

/* Each letter says what comes next in `data`. The size of an unknown letter's data is unknown too,
 * so reading stops there. */
static bool read_augmentation(const uint8_t *letters, struct cursor data, struct fde *fde) {
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R':
            fde->pointer_encoding = cursor_byte(&data);
            break;
        case 'P':
            fde->personality = data;
            read_format(&data, cursor_byte(&data));
            break;
        case 'L':
            cursor_byte(&data);
            break; /* the handlers' encoding */
        case 'S':
            fde->is_signal_frame = true;
            break;
        case 'B': /* return addresses are signed with the second key */
        case 'G':
            break; /* the frame's memory is tagged */
        default:
            return !data.failed;
        }
    }
    return !data.failed;
}

static bool read_common_entry(struct cursor section, struct fde *fde, bool *is_augmented) {
    struct cursor entry = take_entry(&section);
    if (cursor_unsigned(&entry, 4) != 0) return false;
    uint8_t version = cursor_byte(&entry);
    const uint8_t *letters = entry.at;
    while (cursor_byte(&entry)) continue;
    if (entry.failed || (version != 1 && version != 3 && version != 4)) return false;
    if (version == 4) cursor_take(&entry, 2); /* the sizes of an address and of a segment */
    *fde = (struct fde){.pointer_encoding = FORMAT_WORD};
    fde->code_factor = cursor_uleb(&entry);
    fde->data_factor = cursor_sleb(&entry);
    fde->return_register = version == 1 ? cursor_byte(&entry) : cursor_uleb(&entry);
    *is_augmented = letters[0] == 'z';
    if (*is_augmented ? !read_augmentation(letters + 1, cursor_block(&entry), fde) : letters[0])
        return false;
    fde->common_instructions = entry;
    return !entry.failed;
}

static bool read_if_it_covers(const struct image *image, struct cursor entry, uintptr_t address,
                              struct fde *fde) {
    uintptr_t link = (uintptr_t)entry.at;
    /* Back to the common entry; 0 in a common entry. */
    uintptr_t distance = cursor_unsigned(&entry, 4);
    bool is_augmented;
    if (!distance || !read_common_entry(image_bytes_at(image, link - distance), fde, &is_augmented))
        return false;
    fde->start = eh_frame_pointer(&entry, fde->pointer_encoding);
    fde->size = read_format(&entry, fde->pointer_encoding);
    if (is_augmented) cursor_block(&entry);
    fde->instructions = entry;
    return !entry.failed && address >= fde->start && address - fde->start < fde->size;
}

static bool search_section(const struct image *image, uintptr_t start, uintptr_t address,
                           struct fde *fde) {
    struct cursor section = image_bytes_at(image, start);
    for (;;) {
        struct cursor entry = take_entry(&section);
        if (!cursor_left(&entry)) return false;
        if (read_if_it_covers(image, entry, address, fde)) return true;
    }
}

/* The index is sorted pairs: where a function starts, and where its description is. */
struct index {
    uintptr_t base;
    const uint8_t *entries;
    size_t count;
};

static uintptr_t index_field(const struct index *index, size_t entry, size_t field) {
    int32_t offset;
    __builtin_memcpy(&offset, index->entries + entry * INDEX_ENTRY_SIZE + field * sizeof offset,
                     sizeof offset);
    return index->base + (uintptr_t)(intptr_t)offset;
}

static bool search_index(const struct image *image, const struct index *index, uintptr_t address,
                         struct fde *fde) {
    size_t low = 0, high = index->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (index_field(index, middle, 0) <= address)
            low = middle;
        else
            high = middle;
    }
    struct cursor section = image_bytes_at(image, index_field(index, low, 1));
    return read_if_it_covers(image, take_entry(&section), address, fde);
}

bool eh_frame_find(const struct image *image, uintptr_t section, uintptr_t address,
                   struct fde *fde) {
    if (section) return search_section(image, section, address, fde);
    struct cursor header = image_bytes_of(image, image_header(image, PT_GNU_EH_FRAME));
    struct index index = {.base = (uintptr_t)header.at};
    if (cursor_byte(&header) != INDEX_VERSION) return false;
    uint8_t section_encoding = cursor_byte(&header);
    uint8_t count_encoding = cursor_byte(&header);
    uint8_t entry_encoding = cursor_byte(&header);
    section = eh_frame_pointer(&header, section_encoding);
    if (header.failed) return false;
    /* A linker that cannot parse one of its inputs leaves the index out. */
    if (count_encoding == ENCODING_OMITTED || entry_encoding != (RELATIVE_TO_INDEX | FORMAT_S32))
        return search_section(image, section, address, fde);
    index.count = eh_frame_pointer(&header, count_encoding);
    index.entries = header.at;
    if (!index.count || index.count > cursor_left(&header) / INDEX_ENTRY_SIZE) return false;
    return search_index(image, &index, address, fde);
}

static uintptr_t read_personality(const struct image *image, struct cursor field) {
    uint8_t encoding = cursor_byte(&field);
    uintptr_t address = eh_frame_pointer(&field, encoding & ~INDIRECT);
    if (field.failed) return 0;
    struct cursor slot = image_bytes_at(image, address);
    return encoding & INDIRECT ? cursor_unsigned(&slot, sizeof address) : address;
}

uintptr_t eh_frame_find_personality(const struct image *image,
                                    bool (*accepts)(const struct image *image, uintptr_t routine)) {
    struct cursor header = image_bytes_of(image, image_header(image, PT_GNU_EH_FRAME));
    if (cursor_byte(&header) != INDEX_VERSION) return 0;
    uint8_t section_encoding = cursor_byte(&header);
    cursor_take(&header, 2); /* the encodings of the index */
    struct cursor section = image_bytes_at(image, eh_frame_pointer(&header, section_encoding));
    for (;;) {
        struct cursor start = section, entry = take_entry(&section);
        if (!cursor_left(&entry)) return 0;
        struct fde common;
        bool is_augmented;
        if (!read_common_entry(start, &common, &is_augmented)) continue;
        uintptr_t routine = read_personality(image, common.personality);
        if (routine && accepts(image, routine)) return routine;
    }
}
