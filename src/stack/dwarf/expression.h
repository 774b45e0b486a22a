/* DWARF expressions, as far as unwind tables may use them. No state and no lock. */
#pragma once

#include "base/cursor.h"
#include "stack/dwarf/arch.h"
#include "stack/dwarf/readable.h"

/* Runs `code`, with *first on its stack unless `first` is NULL. False if the code is damaged, does
 * not end, or needs an unknown register or an unreadable word. */
bool expression_evaluate(struct cursor code, const uintptr_t *first, const struct registers *frame,
                         struct readable_range *readable, uintptr_t *result);

/* Whether `code` is just the frame pointer plus an offset, or with `loaded` the word there. */
bool expression_is_frame_slot(struct cursor code, bool loaded, int64_t *offset);
