#include "stack/dwarf/expression.h"

/* DWARF's DW_OP_ codes. */
enum {
    OP_ADDR = 0x03,
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* then signed and unsigned by turns, of 1, 2, 4 and 8 bytes */
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_ROT = 0x17,
    OP_ABS = 0x19,
    OP_AND = 0x1a,
    OP_DIV = 0x1b,
    OP_MINUS = 0x1c,
    OP_MOD = 0x1d,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_SHRA = 0x26,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

enum { STACK_DEPTH = 16, MOST_STEPS = 1000, WORD_BITS = 8 * sizeof(uintptr_t) };

/* Any error fails the cursor, which ends the run. */
struct machine {
    struct cursor code;
    const uint8_t *start;
    const struct registers *frame;
    struct readable_range *readable;
    size_t depth;
    uintptr_t stack[STACK_DEPTH];
};

static uintptr_t fail(struct machine *machine) {
    return cursor_fail(&machine->code);
}

static void push(struct machine *machine, uintptr_t value) {
    if (machine->depth == STACK_DEPTH)
        fail(machine);
    else
        machine->stack[machine->depth++] = value;
}

static uintptr_t pop(struct machine *machine) {
    return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static uintptr_t pick(struct machine *machine, size_t down) {
    return down < machine->depth ? machine->stack[machine->depth - 1 - down] : fail(machine);
}

/* Moves the top value down past `count` others. */
static void sink(struct machine *machine, size_t count) {
    if (count >= machine->depth) {
        fail(machine);
        return;
    }
    uintptr_t *slot = &machine->stack[machine->depth - 1];
    uintptr_t top = *slot;
    for (; count; count--, slot--) *slot = slot[-1];
    *slot = top;
}

static uintptr_t load(struct machine *machine, uintptr_t address, size_t size) {
    uintptr_t word;
    if (!size || size > sizeof word || !readable_read(machine->readable, address, &word))
        return fail(machine);
    return word & UINTPTR_MAX >> (WORD_BITS - 8 * size);
}

static uintptr_t register_plus_offset(struct machine *machine, uint64_t number) {
    uintptr_t value = machine->frame->pc - 1; /* on x86, the return column stands for the pc */
    bool is_pc = ARCH_CALL_PUSHES && number == ARCH_RETURN;
    if (!is_pc && !registers_get(machine->frame, number, &value)) return fail(machine);
    return value + (uintptr_t)cursor_sleb(&machine->code);
}

static uintptr_t constant(struct machine *machine, unsigned form) {
    size_t size = (size_t)1 << form / 2;
    return form % 2 ? (uint64_t)cursor_signed(&machine->code, size)
                    : cursor_unsigned(&machine->code, size);
}

static void jump(struct machine *machine, bool taken) {
    int64_t distance = cursor_signed(&machine->code, 2);
    if (!taken || machine->code.failed) return;
    if (distance < machine->start - machine->code.at ||
        distance > machine->code.end - machine->code.at)
        fail(machine);
    else
        machine->code.at += distance;
}

static uintptr_t divide(struct machine *machine, intptr_t a, intptr_t b) {
    if (b == 0) return fail(machine);
    return b == -1 ? -(uintptr_t)a : (uintptr_t)(a / b);
}

static uintptr_t binary(struct machine *machine, uint8_t code) {
    uintptr_t b = pop(machine), a = pop(machine);
    switch (code) {
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        return divide(machine, (intptr_t)a, (intptr_t)b);
    case OP_MOD:
        return b ? a % b : fail(machine);
    case OP_SHL:
        return b < WORD_BITS ? a << b : 0;
    case OP_SHR:
        return b < WORD_BITS ? a >> b : 0;
    case OP_SHRA:
        return (uintptr_t)((intptr_t)a >> min_size(b, WORD_BITS - 1));
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_GE:
        return (intptr_t)a >= (intptr_t)b;
    case OP_GT:
        return (intptr_t)a > (intptr_t)b;
    case OP_LE:
        return (intptr_t)a <= (intptr_t)b;
    case OP_LT:
        return (intptr_t)a < (intptr_t)b;
    default:
        return fail(machine);
    }
}

static uintptr_t absolute(uintptr_t value) {
    return (intptr_t)value < 0 ? -value : value;
}

/* The operations that leave one new value on the stack. */
static uintptr_t compute(struct machine *machine, uint8_t code) {
    struct cursor *operands = &machine->code;
    switch (code) {
    case OP_LIT0 ... OP_LIT31:
        return code - OP_LIT0;
    case OP_CONST1U ... OP_CONST8S:
        return constant(machine, code - OP_CONST1U);
    case OP_ADDR:
        return cursor_unsigned(operands, sizeof(uintptr_t));
    case OP_CONSTU:
        return cursor_uleb(operands);
    case OP_CONSTS:
        return cursor_sleb(operands);
    case OP_BREG0 ... OP_BREG31:
        return register_plus_offset(machine, code - OP_BREG0);
    case OP_BREGX:
        return register_plus_offset(machine, cursor_uleb(operands));
    case OP_DUP:
        return pick(machine, 0);
    case OP_OVER:
        return pick(machine, 1);
    case OP_PICK:
        return pick(machine, cursor_byte(operands));
    case OP_DEREF:
        return load(machine, pop(machine), sizeof(uintptr_t));
    case OP_DEREF_SIZE:
        return load(machine, pop(machine), cursor_byte(operands));
    case OP_ABS:
        return absolute(pop(machine));
    case OP_NEG:
        return -pop(machine);
    case OP_NOT:
        return ~pop(machine);
    case OP_PLUS_UCONST:
        return pop(machine) + cursor_uleb(operands);
    default:
        return binary(machine, code);
    }
}

static void execute(struct machine *machine) {
    uint8_t code = cursor_byte(&machine->code);
    switch (code) {
    case OP_NOP:
        break;
    case OP_DROP:
        pop(machine);
        break;
    case OP_SWAP:
        sink(machine, 1);
        break;
    case OP_ROT:
        sink(machine, 2);
        break;
    case OP_SKIP:
        jump(machine, true);
        break;
    case OP_BRA:
        jump(machine, pop(machine) != 0);
        break;
    default:
        push(machine, compute(machine, code));
    }
}

bool expression_evaluate(struct cursor code, const uintptr_t *first, const struct registers *frame,
                         struct readable_range *readable, uintptr_t *result) {
    struct machine machine = {.code = code, .start = code.at, .frame = frame, .readable = readable};
    if (first) push(&machine, *first);
    for (int steps = 0; cursor_left(&machine.code); steps++) {
        if (steps == MOST_STEPS) return false;
        execute(&machine);
    }
    *result = pop(&machine);
    return !machine.code.failed;
}

bool expression_is_frame_slot(struct cursor code, bool loaded, int64_t *offset) {
    if (cursor_byte(&code) != OP_BREG0 + ARCH_FP) return false;
    *offset = cursor_sleb(&code);
    if (loaded && cursor_byte(&code) != OP_DEREF) return false;
    return !code.failed && !cursor_left(&code);
}
