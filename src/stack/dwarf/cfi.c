#include "stack/dwarf/cfi.h"

#include "stack/dwarf/expression.h"

/* DWARF's DW_CFA_ codes. The last three carry an operand in their low six bits. */
enum {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_SET_RA_STATE = 0x2b, /* this and the next two are AArch64's */
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

/* Looking ahead takes time in proportion to the nesting, which compilers keep to one or two. */
enum { DEEPEST_NESTING = 64, LONGEST_LEB = 10 };

struct machine {
    const struct fde *fde;
    struct cursor code;
    uintptr_t location, target;
    struct cfi_row *row;                 /* NULL while looking ahead */
    const struct register_rule *initial; /* as the common instructions left them */
    unsigned nesting;
};

static int32_t narrow(struct machine *machine, int64_t value) {
    return value == (int32_t)value ? (int32_t)value : (int32_t)cursor_fail(&machine->code);
}

static int64_t scaled(const struct machine *machine, uint64_t value) {
    return (int64_t)(value * (uint64_t)machine->fde->data_factor);
}

static void advance(struct machine *machine, uint64_t distance) {
    machine->location += distance * machine->fde->code_factor;
}

/* Registers that unwinding has no use for, such as vector ones, are ignored. */
static void set_place(struct machine *machine, uint64_t number, uint8_t kind, int64_t value) {
    if (machine->row && number < ARCH_REGISTERS)
        machine->row->places[number] = (struct register_rule){narrow(machine, value), kind};
}

static void restore_place(struct machine *machine, uint64_t number) {
    if (machine->initial && number < ARCH_REGISTERS)
        set_place(machine, number, machine->initial[number].kind, machine->initial[number].value);
}

static void set_cfa_register(struct machine *machine, uint64_t number) {
    if (!machine->row) return;
    machine->row->cfa_register = number < ARCH_REGISTERS ? number : ARCH_REGISTERS;
    machine->row->cfa_expression = NULL;
}

static void set_cfa_offset(struct machine *machine, int64_t offset) {
    if (machine->row) machine->row->cfa_offset = narrow(machine, offset);
}

static const uint8_t *skip_expression(struct machine *machine) {
    const uint8_t *block = machine->code.at;
    cursor_block(&machine->code);
    return block;
}

static void set_cfa_expression(struct machine *machine) {
    const uint8_t *block = skip_expression(machine);
    if (machine->row) machine->row->cfa_expression = block;
}

static void set_expression_place(struct machine *machine, uint64_t number, uint8_t kind) {
    uintptr_t block = (uintptr_t)skip_expression(machine);
    set_place(machine, number, kind, (intptr_t)(block - (uintptr_t)machine->fde->instructions.at));
}

/* The instructions whose first operand is a register. */
static void execute_on_register(struct machine *machine, uint8_t code, uint64_t number) {
    struct cursor *operands = &machine->code;
    bool is_signed = code == CFA_OFFSET_EXTENDED_SF || code == CFA_VAL_OFFSET_SF;
    switch (code) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_place(machine, number, PLACE_AT_OFFSET,
                  scaled(machine, cursor_leb(operands, is_signed)));
        break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        set_place(machine, number, PLACE_AT_OFFSET, scaled(machine, -cursor_uleb(operands)));
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_place(machine, number, PLACE_IS_OFFSET,
                  scaled(machine, cursor_leb(operands, is_signed)));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_place(machine, number);
        break;
    case CFA_UNDEFINED:
        set_place(machine, number, PLACE_UNDEFINED, 0);
        break;
    case CFA_SAME_VALUE:
        set_place(machine, number, PLACE_UNCHANGED, 0);
        break;
    case CFA_REGISTER:
        set_place(machine, number, PLACE_IN_REGISTER, cursor_uleb(operands));
        break;
    case CFA_EXPRESSION:
        set_expression_place(machine, number, PLACE_AT_EXPRESSION);
        break;
    case CFA_VAL_EXPRESSION:
        set_expression_place(machine, number, PLACE_IS_EXPRESSION);
        break;
    case CFA_DEF_CFA_REGISTER:
        set_cfa_register(machine, number);
        break;
    case CFA_DEF_CFA:
        set_cfa_register(machine, number);
        set_cfa_offset(machine, cursor_uleb(operands));
        break;
    case CFA_DEF_CFA_SF:
        set_cfa_register(machine, number);
        set_cfa_offset(machine, scaled(machine, cursor_sleb(operands)));
        break;
    default:
        cursor_fail(operands);
    }
}

static void execute_extended(struct machine *machine, uint8_t code) {
    struct cursor *operands = &machine->code;
    switch (code) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break; /* signatures are taken off every return address anyway */
    case CFA_SET_RA_STATE:
        cursor_uleb(operands);
        cursor_sleb(operands);
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb(operands);
        break;
    case CFA_SET_LOC:
        machine->location = eh_frame_pointer(operands, machine->fde->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC1:
        advance(machine, cursor_unsigned(operands, 1));
        break;
    case CFA_ADVANCE_LOC2:
        advance(machine, cursor_unsigned(operands, 2));
        break;
    case CFA_ADVANCE_LOC4:
        advance(machine, cursor_unsigned(operands, 4));
        break;
    case CFA_REMEMBER_STATE:
        if (++machine->nesting > DEEPEST_NESTING) cursor_fail(operands);
        break;
    case CFA_RESTORE_STATE:
        if (machine->nesting-- == 0) cursor_fail(operands);
        break;
    case CFA_DEF_CFA_OFFSET:
        set_cfa_offset(machine, cursor_uleb(operands));
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        set_cfa_offset(machine, scaled(machine, cursor_sleb(operands)));
        break;
    case CFA_DEF_CFA_EXPRESSION:
        set_cfa_expression(machine);
        break;
    default:
        execute_on_register(machine, code, cursor_uleb(operands));
    }
}

static void execute(struct machine *machine) {
    uint8_t code = cursor_byte(&machine->code);
    uint8_t operand = code & CFA_OPERAND_MASK;
    switch (code - operand) {
    case CFA_ADVANCE_LOC:
        advance(machine, operand);
        break;
    case CFA_OFFSET:
        execute_on_register(machine, CFA_OFFSET_EXTENDED, operand);
        break;
    case CFA_RESTORE:
        restore_place(machine, operand);
        break;
    default:
        execute_extended(machine, code);
    }
}

static bool is_running(const struct machine *machine) {
    return cursor_left(&machine->code) && machine->location <= machine->target;
}

/* Call it just after DW_CFA_remember_state. If the state is restored before the target address,
 * every instruction in between can be skipped. If it is not, the remembered state is never needed.
 * Either way the state need not be stored, which saves stack. */
static void skip_if_restored(struct machine *machine) {
    struct machine ahead = *machine;
    ahead.row = NULL;
    while (is_running(&ahead) && ahead.nesting >= machine->nesting) execute(&ahead);
    if (ahead.nesting >= machine->nesting) return;
    ahead.row = machine->row;
    *machine = ahead;
}

static bool run(struct machine *machine, struct cursor code) {
    machine->code = code;
    while (is_running(machine)) {
        unsigned nesting = machine->nesting;
        execute(machine);
        if (machine->nesting > nesting) skip_if_restored(machine);
    }
    return !machine->code.failed;
}

bool cfi_row_at(const struct fde *fde, uintptr_t address, struct cfi_row *row) {
    if (fde->return_register >= ARCH_REGISTERS) return false;
    *row = (struct cfi_row){.origin = fde->instructions.at,
                            .cfa_register = ARCH_REGISTERS,
                            .return_register = fde->return_register,
                            .is_signal_frame = fde->is_signal_frame};
    struct machine machine = {.fde = fde, .location = fde->start, .target = address, .row = row};
    if (!run(&machine, fde->common_instructions)) return false;
    struct register_rule initial[ARCH_REGISTERS];
    __builtin_memcpy(initial, row->places, sizeof initial);
    machine.initial = initial;
    return run(&machine, fde->instructions);
}

/* skip_expression has seen that the length and the code lie within the entry. */
struct cursor cfi_expression(const uint8_t *block) {
    struct cursor code = {.at = block, .end = (const uint8_t *)((uintptr_t)block + LONGEST_LEB)};
    uint64_t size = cursor_uleb(&code);
    code.end = code.at + size;
    return code;
}

static bool find_cfa(const struct cfi_row *row, const struct registers *frame,
                     struct readable_range *readable, uintptr_t *cfa) {
    if (row->cfa_expression)
        return expression_evaluate(cfi_expression(row->cfa_expression), NULL, frame, readable, cfa);
    if (!registers_get(frame, row->cfa_register, cfa)) return false;
    *cfa += (uintptr_t)(intptr_t)row->cfa_offset;
    return true;
}

static bool recover(const struct cfi_row *row, unsigned number, uintptr_t cfa,
                    const struct registers *frame, struct readable_range *readable,
                    uintptr_t *value) {
    struct register_rule place = row->places[number];
    *value = cfa + (uintptr_t)(intptr_t)place.value;
    if (place.kind == PLACE_AT_EXPRESSION || place.kind == PLACE_IS_EXPRESSION) {
        struct cursor code = cfi_expression(row->origin + place.value);
        if (!expression_evaluate(code, &cfa, frame, readable, value)) return false;
    }
    switch (place.kind) {
    case PLACE_UNCHANGED:
        return number != ARCH_SP && registers_get(frame, number, value);
    case PLACE_IN_REGISTER:
        return registers_get(frame, (uint32_t)place.value, value);
    case PLACE_AT_OFFSET:
    case PLACE_AT_EXPRESSION:
        return readable_read(readable, *value, value);
    default:
        return place.kind != PLACE_UNDEFINED;
    }
}

bool cfi_step(const struct cfi_row *row, struct registers *frame, struct readable_range *readable) {
    struct registers caller = {0};
    uintptr_t cfa, value;
    if (row->places[row->return_register].kind != PLACE_UNDEFINED) {
        if (!find_cfa(row, frame, readable, &cfa)) return false;
        registers_set(&caller, ARCH_SP, cfa);
        for (unsigned number = 0; number < ARCH_REGISTERS; number++)
            if (recover(row, number, cfa, frame, readable, &value))
                registers_set(&caller, number, value);
        if (!registers_get(&caller, row->return_register, &value)) return false;
        /* A signal frame holds the address of the interrupted instruction. Adding 1 gives it the
         * form of a return address, whose instruction is at pc - 1. */
        caller.pc = arch_plain_address(value) + row->is_signal_frame;
    }
    *frame = caller;
    return true;
}
