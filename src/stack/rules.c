#include "stack/rules.h"

#include "stack/dwarf/expression.h"
#include "stack/hash.h"
#include "stack/modules/modules.h"

/* A register that points further up than this is taken not to be a frame pointer. */
#define LARGEST_GUESSED_FRAME (64 * KB)

static const struct rule general = {.kind = RULE_GENERAL};

/* For code without tables: the frame pointer is assumed to point at the caller's saved frame
 * pointer, with the return address just above. */
static const struct rule guessed = {.kind = ARCH_CALL_PUSHES ? RULE_GUESSED : RULE_OUTERMOST,
                                    .unconfirmed = true,
                                    .return_slot = 1,
                                    .fp_gap = 1,
                                    .cfa_offset = 2 * WORD};

/* How many words below the CFA a register is saved, or 0 if a rule cannot say so. */
static unsigned slot_of(struct register_rule place, int32_t frame_size) {
    if (place.kind != PLACE_AT_OFFSET || place.value >= 0 || place.value % WORD) return 0;
    int64_t depth = -(int64_t)place.value;
    return depth <= frame_size && depth / WORD < 1 << RULE_SLOT_BITS ? depth / WORD : 0;
}

/* gcc makes such frames where locals need more alignment than the stack has. */
static struct rule realigned_rule(const struct cfi_row *row) {
    struct register_rule fp = row->places[ARCH_FP];
    int64_t cfa_at, fp_at;
    bool fits = slot_of(row->places[row->return_register], WORD) == 1 &&
                expression_is_frame_slot(cfi_expression(row->cfa_expression), true, &cfa_at) &&
                cfa_at == (int32_t)cfa_at && fp.kind == PLACE_AT_EXPRESSION &&
                expression_is_frame_slot(cfi_expression(row->origin + fp.value), false, &fp_at) &&
                fp_at == 0;
    if (!fits) return general;
    return (struct rule){
        .kind = RULE_REALIGNED, .return_slot = 1, .fp_gap = 1, .cfa_offset = (int32_t)cfa_at};
}

struct rule rules_from_row(const struct cfi_row *row) {
    struct register_rule returns = row->places[row->return_register], fp = row->places[ARCH_FP];
    if (returns.kind == PLACE_UNDEFINED) return (struct rule){.kind = RULE_OUTERMOST};
    if (row->is_signal_frame || row->places[ARCH_SP].kind != PLACE_UNCHANGED) return general;
    if (row->cfa_expression) return realigned_rule(row);
    if (row->cfa_register != ARCH_SP && row->cfa_register != ARCH_FP) return general;
    struct rule rule = {.kind = row->cfa_register == ARCH_SP ? RULE_FROM_SP : RULE_FROM_FP,
                        .return_slot = slot_of(returns, row->cfa_offset),
                        .cfa_offset = row->cfa_offset};
    if (ARCH_CALL_PUSHES ? rule.return_slot != 1 : !rule.return_slot) return general;
    if (fp.kind == PLACE_UNCHANGED) return rule;
    int gap = (int)slot_of(fp, row->cfa_offset) - rule.return_slot;
    rule.fp_gap = gap;
    return gap > 0 && gap <= UINT8_MAX ? rule : general;
}

/* Finds the row for pc - 1, which is in the call, since the return address may be in the next
 * function. The exception is the code that returns from a signal handler: no call precedes it, and
 * some kernels give no row for the byte before it. */
static bool find_row(const struct code *code, uintptr_t pc, struct cfi_row *row) {
    struct fde fde;
    bool is_described = eh_frame_find(&code->image, code->eh_frame, pc - 1, &fde);
    if (is_described && pc - fde.start < fde.size) return cfi_row_at(&fde, pc - 1, row);
    is_described = is_described && cfi_row_at(&fde, pc - 1, row);
    if (eh_frame_find(&code->image, code->eh_frame, pc, &fde) && fde.is_signal_frame)
        return cfi_row_at(&fde, pc, row);
    return is_described;
}

bool rules_find_row(uintptr_t pc, struct cfi_row *row) {
    struct code code;
    return modules_code_at(pc - 1, &code) == CODE_IN_MODULE && find_row(&code, pc, row);
}

static bool follows_call(const struct image *image, uintptr_t pc) {
    struct cursor before = image_bytes_at(image, pc - ARCH_CALL_MAX);
    return cursor_left(&before) >= ARCH_CALL_MAX &&
           readable_probe(pc - ARCH_CALL_MAX, ARCH_CALL_MAX) && arch_follows_call(pc);
}

static NOINLINE struct rule decode(const struct code *code, uintptr_t pc) {
    if (arch_is_signal_return(pc)) return general;
    struct cfi_row row;
    bool is_called = follows_call(&code->image, pc);
    struct rule rule = is_called ? guessed : (struct rule){.kind = RULE_OUTERMOST};
    if (find_row(code, pc, &row)) rule = rules_from_row(&row);
    rule.unconfirmed |= !is_called;
    return rule;
}

/* An unloadable module's rules are cached by the frame's hash, since its addresses may be
 * reused. */
static struct return_site find_in_module(const struct code *code, uintptr_t pc) {
    uint64_t hash = hash_add(code->module_hash, pc - code->image.bias);
    struct return_site site;
    if (code->unloadable && rule_cache_find(hash, &site)) return site;
    site = (struct return_site){decode(code, pc), hash};
    site.rule.unloadable = code->unloadable;
    rule_cache_add(code->unloadable ? hash : pc, site);
    return site;
}

static NOINLINE struct return_site find_uncached(uintptr_t pc) {
    struct code code;
    enum code_kind kind = pc < MIN_OS_PAGE ? CODE_NONE : modules_code_at(pc - 1, &code);
    if (kind == CODE_NONE) return (struct return_site){.rule.kind = RULE_NOT_CODE};
    if (kind == CODE_IN_MODULE) return find_in_module(&code, pc);
    struct return_site site = {arch_is_signal_return(pc) ? general : guessed,
                               HASH_OF_GENERATED_CODE};
    site.rule.unloadable = code.unloadable;
    return site;
}

struct return_site rules_find(uintptr_t pc) {
    struct return_site site;
    return rule_cache_find(pc, &site) ? site : find_uncached(pc);
}

static bool find_caller_sp(struct rule rule, const struct stack_position *position,
                           struct readable_range *readable, uintptr_t *sp) {
    uintptr_t base = rule.kind == RULE_FROM_SP ? position->sp : position->fp;
    *sp = base + (uintptr_t)(intptr_t)rule.cfa_offset;
    switch (rule.kind) {
    case RULE_FROM_SP:
    case RULE_FROM_FP:
        return base >= position->sp;
    case RULE_REALIGNED:
        return base >= position->sp && readable_read(readable, *sp, sp);
    case RULE_GUESSED:
        return base - position->sp < LARGEST_GUESSED_FRAME && base % WORD == 0;
    default:
        return false;
    }
}

bool rules_step(struct rule rule, struct stack_position *position,
                struct readable_range *readable) {
    struct stack_position caller = *position;
    if (!find_caller_sp(rule, position, readable, &caller.sp) || caller.sp <= position->sp)
        return false;
    if (rule.fp_gap &&
        !readable_read(readable, rule_fp_slot(rule, position->fp, caller.sp), &caller.fp))
        return false;
    if (!readable_read(readable, rule_return_address_slot(rule, caller.sp), &caller.pc))
        return false;
    caller.pc = arch_plain_address(caller.pc);
    *position = caller;
    return true;
}
