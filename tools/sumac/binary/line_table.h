/* A unit's line table, kept as separate sequences of rows. libdw's table will not do: it sorts all
 * of a unit's rows into one list, which mixes the rows of discarded or folded code with the rows of
 * real code. */
#pragma once

#include "binary/ranges.h"

#include <stdbool.h>

/* A row applies from its address up to the next row's. `file` is an index for dwarf_filesrc. */
struct line_row {
    uint64_t address;
    uint32_t file, line;
};

/* The rows of one contiguous piece of code. A sequence has at least one row. */
struct line_sequence {
    struct code_range range;
    guint first, count; /* in `rows` */
};

struct line_table {
    GArray *rows;
    GArray *sequences;      /* sorted by address; folded functions have equal ranges */
    uint64_t discarded_end; /* discarded code claims the addresses from 0 up to this */
};

/* Linkers mark the code that they discard by moving it to 0, to 1 or to the top of memory. */
static inline bool range_was_discarded(const struct code_range *range) {
    return range->start <= 1 || range->end <= range->start;
}

/* Decodes the table at `offset` in .debug_line. A damaged table gives the rows before the
 * damage. */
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
