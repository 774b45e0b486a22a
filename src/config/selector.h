/* Selectors: the texts by which the options `break` and guard_pages pick out allocations. A parser
 * returns false, and changes nothing, if the text is not valid. No state. */
#pragma once

#include "base/base.h"

#define BREAK_SELECTOR_FORM "an allocation number, STACK#K, STACK or FILE:LINE"

enum break_form { BREAK_NOWHERE, BREAK_NUMBER, BREAK_STACK, BREAK_LINE };

/* The struct has no padding, so that two selectors can be compared as bytes. */
struct break_selector {
    uint64_t number;
    uint64_t stack_id;
    uint32_t ordinal; /* 0: every allocation from the stack */
    uint32_t form;    /* enum break_form */
};
bool break_selector_parse(const char *text, struct break_selector *selector);

/* Selects one stack, or a range of sizes. Like break_selector, it has no padding. */
struct guard_selector {
    uint64_t by_stack; /* 0 or 1 */
    uint64_t stack_id;
    size_t least, most;
};
bool guard_selector_parse(const char *text, struct guard_selector *selector);
