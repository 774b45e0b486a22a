/* A unit's line table, as separate sequences of rows. libdw sorts all of a unit's rows into one
 * list, which mixes the rows of code that the linker discarded or folded with those of the real
 * code. */
#pragma once

#include "binary/ranges.h"

#include <stdbool.h>

/* It applies up to the next row's address. `file` is an index for dwarf_filesrc. */
struct line_row {
    uint64_t address;
    uint32_t file, line;
};

/* The rows of one contiguous piece of code. It has at least one. */
struct line_sequence {
    struct code_range range;
    guint first, count; /* in `rows` */
};

struct line_table {
    GArray *rows;
    GArray *sequences;      /* sorted by address; those of folded functions are equal in range */
    uint64_t discarded_end; /* discarded code claims the addresses from 0 up to this */
};

/* Linkers mark the code that they discard by moving it to 0, to 1 or to the top of memory. */
static inline bool range_was_discarded(const struct code_range *range) {
    return range->start <= 1 || range->end <= range->start;
}

/* Decodes the table at `offset` in the bytes of .debug_line, as far as it is undamaged. */
struct line_table *line_table_read(const void *section, size_t size, uint64_t offset);
void line_table_free(struct line_table *table);

/* Sets `first` to the first sequence that contains the address, and returns how many do. */
guint line_sequences_at(const struct line_table *table, uint64_t address,
                        const struct line_sequence **first);

static inline const struct line_row *line_rows(const struct line_table *table,
                                               const struct line_sequence *sequence) {
    return &g_array_index(table->rows, struct line_row, sequence->first);
}

/* The sequence must contain the address. */
const struct line_row *line_row_at(const struct line_table *table,
                                   const struct line_sequence *sequence, uint64_t address);
