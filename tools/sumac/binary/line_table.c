#include "binary/line_table.h"

#include <dwarf.h>

/* Reading past the end gives zeros. */
struct reader {
    const uint8_t *at, *end;
};

static size_t left(const struct reader *reader) {
    return (size_t)(reader->end - reader->at);
}

/* Consumes `size` bytes, or as many as are left, and returns a reader of them. */
static struct reader take(struct reader *reader, uint64_t size) {
    const uint8_t *start = reader->at;
    reader->at += MIN(size, left(reader));
    return (struct reader){start, reader->at};
}

static uint64_t read_fixed(struct reader *reader, size_t size) {
    struct reader bytes = take(reader, size);
    uint64_t value = 0;
    while (left(&bytes)) value = value << 8 | *--bytes.end;
    return value;
}

static uint64_t read_leb(struct reader *reader, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = read_fixed(reader, 1);
        if (shift < 64) value |= (byte & 0x7f) << shift, shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* The state machine of section 6.2 of the DWARF standard, without the registers that are not needed
 * here. */
struct machine {
    struct reader program;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct reader operand_counts; /* of each standard opcode, from 1 */

    struct line_table *table;
    struct line_row row;
    guint first; /* index of the current sequence's first row */
};

static bool read_header(struct machine *machine, struct reader section) {
    uint64_t length = read_fixed(&section, 4);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    machine->program = take(&section, offset_size == 8 ? read_fixed(&section, 8) : length);
    uint64_t version = read_fixed(&machine->program, 2);
    if (version >= 5) take(&machine->program, 2); /* address_size, segment_selector_size */
    struct reader header = take(&machine->program, read_fixed(&machine->program, offset_size));
    machine->instruction_size = (uint8_t)read_fixed(&header, 1);
    /* Skip maximum_operations_per_instruction, which came in version 4, and default_is_stmt. */
    take(&header, version >= 4 ? 2 : 1);
    machine->line_base = (int8_t)read_fixed(&header, 1);
    machine->line_range = (uint8_t)read_fixed(&header, 1);
    machine->opcode_base = (uint8_t)read_fixed(&header, 1);
    machine->operand_counts = header;
    return version >= 2 && version <= 5 && machine->line_range && machine->opcode_base &&
           left(&header) >= machine->opcode_base - 1u;
}

static void start_sequence(struct machine *machine) {
    machine->row = (struct line_row){.file = 1, .line = 1};
    machine->first = machine->table->rows->len;
}

static void end_sequence(struct machine *machine) {
    struct line_table *table = machine->table;
    struct line_sequence sequence = {
        {0, machine->row.address}, machine->first, table->rows->len - machine->first};
    if (sequence.count) sequence.range.start = line_rows(table, &sequence)->address;
    if (!range_was_discarded(&sequence.range)) {
        g_array_append_val(table->sequences, sequence);
    } else {
        if (sequence.count) table->discarded_end = MAX(table->discarded_end, sequence.range.end);
        g_array_set_size(table->rows, machine->first);
    }
    start_sequence(machine);
}

static void run_extended(struct machine *machine) {
    struct reader operands = take(&machine->program, read_leb(&machine->program, false));
    uint64_t opcode = read_fixed(&operands, 1);
    if (opcode == DW_LNE_end_sequence) end_sequence(machine);
    if (opcode == DW_LNE_set_address) machine->row.address = read_fixed(&operands, left(&operands));
}

static void advance(struct machine *machine, uint64_t instructions) {
    machine->row.address += instructions * machine->instruction_size;
}

static void run_standard(struct machine *machine, unsigned opcode) {
    struct reader *program = &machine->program;
    switch (opcode) {
    case DW_LNS_copy:
        g_array_append_val(machine->table->rows, machine->row);
        break;
    case DW_LNS_advance_pc:
        advance(machine, read_leb(program, false));
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)read_leb(program, true);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)read_leb(program, false);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (UINT8_MAX - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += read_fixed(program, 2);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts.at[opcode - 1]; i++)
            read_leb(program, false);
    }
}

static void run_special(struct machine *machine, unsigned opcode) {
    unsigned step = opcode - machine->opcode_base;
    advance(machine, step / machine->line_range);
    machine->row.line += (uint32_t)(machine->line_base + (int)(step % machine->line_range));
    g_array_append_val(machine->table->rows, machine->row);
}

struct line_table *line_table_read(const void *section, size_t size, uint64_t offset) {
    struct line_table *table = g_new0(struct line_table, 1);
    table->rows = g_array_new(false, false, sizeof(struct line_row));
    table->sequences = g_array_new(false, false, sizeof(struct line_sequence));
    struct machine machine = {.table = table};
    const uint8_t *bytes = section;
    if (offset >= size || !read_header(&machine, (struct reader){bytes + offset, bytes + size}))
        return table;
    for (start_sequence(&machine); left(&machine.program);) {
        unsigned opcode = (unsigned)read_fixed(&machine.program, 1);
        if (opcode >= machine.opcode_base)
            run_special(&machine, opcode);
        else if (opcode)
            run_standard(&machine, opcode);
        else
            run_extended(&machine);
    }
    ranges_sort(table->sequences);
    return table;
}

void line_table_free(struct line_table *table) {
    g_array_unref(table->rows);
    g_array_unref(table->sequences);
    g_free(table);
}

guint line_sequences_at(const struct line_table *table, uint64_t address,
                        const struct line_sequence **first) {
    return ranges_find_all(table->sequences, address, (const void **)first);
}

const struct line_row *line_row_at(const struct line_table *table,
                                   const struct line_sequence *sequence, uint64_t address) {
    const struct line_row *row = line_rows(table, sequence);
    for (guint count = sequence->count; count > 1; count -= count / 2)
        if (row[count / 2].address <= address) row += count / 2;
    return row;
}
