/* A rule says how to get from a frame to its caller's, knowing only the stack pointer and the frame
 * pointer. Nearly every row of the unwind tables reduces to a rule. A rule fits in 64 bits. */
#pragma once

#include "stack/dwarf/arch.h"

enum rule_kind {
    RULE_FROM_SP = 1, /* the caller's stack pointer is sp + cfa_offset */
    RULE_FROM_FP,     /* it is fp + cfa_offset */
    RULE_REALIGNED,   /* it is stored at fp + cfa_offset, and the caller's fp is stored at fp */
    RULE_GUESSED,     /* there are no tables: try RULE_FROM_FP */
    RULE_OUTERMOST,   /* there is no caller */
    RULE_GENERAL,     /* the row needs more than a rule can say */
    RULE_NOT_CODE,    /* this is no frame at all */
};

enum { RULE_SLOT_BITS = 14 };

/* With RULE_FROM_SP and RULE_FROM_FP, the slots of the return address and of the saved fp both lie
 * between the base register (sp or fp) and the caller's sp. */
struct rule {
    uint8_t kind;   /* enum rule_kind */
    uint8_t fp_gap; /* in words below the return address; 0 if the frame leaves fp alone */
    uint16_t return_slot : RULE_SLOT_BITS; /* in words below the caller's sp */
    uint16_t unconfirmed : 1;              /* no call was found before the address */
    uint16_t unloadable : 1;               /* see modules.h */
    int32_t cfa_offset;
};
_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "the cache stores a rule as one word");

/* All that a capture needs to know about a return address. */
struct return_site {
    struct rule rule;
    uint64_t hash; /* the hash of the address's module and offset */
};

/* Whether the fast walk can follow the rule. That is so for all but a few calls in compiled
 * code. */
ALWAYS_INLINE bool rule_is_plain(struct rule rule) {
    return (rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP) && !rule.unconfirmed &&
           !rule.unloadable;
}

ALWAYS_INLINE bool rule_uses_fp(struct rule rule) {
    return rule.kind != RULE_FROM_SP && rule.kind != RULE_OUTERMOST;
}

ALWAYS_INLINE uintptr_t rule_return_address_slot(struct rule rule, uintptr_t caller_sp) {
    return caller_sp - (ARCH_CALL_PUSHES ? 1 : rule.return_slot) * WORD;
}

ALWAYS_INLINE uintptr_t rule_plain_fp_slot(struct rule rule, uintptr_t caller_sp) {
    return rule_return_address_slot(rule, caller_sp) - rule.fp_gap * WORD;
}

ALWAYS_INLINE uintptr_t rule_fp_slot(struct rule rule, uintptr_t fp, uintptr_t caller_sp) {
    return rule.kind == RULE_REALIGNED ? fp : rule_plain_fp_slot(rule, caller_sp);
}
