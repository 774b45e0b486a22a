/* DWARF call frame information: what a function's description says about one address in it, and
 * how that leads to the caller's frame. The CFA, or canonical frame address, is the caller's stack
 * pointer. Damaged input gives failure. No state and no lock. */
#pragma once

#include "stack/dwarf/arch.h"
#include "stack/dwarf/eh_frame.h"
#include "stack/dwarf/readable.h"

enum place_kind {
    PLACE_UNCHANGED,
    PLACE_UNDEFINED,
    PLACE_AT_OFFSET, /* saved at the CFA plus `value` */
    PLACE_IS_OFFSET, /* is the CFA plus `value` */
    PLACE_IN_REGISTER,
    PLACE_AT_EXPRESSION, /* saved where the expression at the row's origin plus `value` says */
    PLACE_IS_EXPRESSION,
};

/* Where the caller's value of a register is. */
struct register_rule {
    int32_t value;
    uint8_t kind; /* enum place_kind */
};

struct cfi_row {
    const uint8_t *origin;
    const uint8_t *cfa_expression; /* if NULL, the CFA is cfa_register + cfa_offset */
    uint32_t cfa_register;
    int32_t cfa_offset;
    uint32_t return_register;
    bool is_signal_frame;
    struct register_rule places[ARCH_REGISTERS];
};

bool cfi_row_at(const struct fde *fde, uintptr_t address, struct cfi_row *row);

/* The code of an expression that a row refers to. */
struct cursor cfi_expression(const uint8_t *block);

/* Replaces `frame` with its caller's frame. False if the row needs a register that is unknown, or a
 * word that cannot be read. The outermost frame's caller has pc 0. */
bool cfi_step(const struct cfi_row *row, struct registers *frame, struct readable_range *readable);
