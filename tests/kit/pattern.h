/* Contents that show whether a block has been changed, moved badly or handed out twice. */
#pragma once

#include "base/base.h"

struct pattern {
    uint64_t seed;
    size_t size;
    bool dense; /* every byte; otherwise both ends and a few dozen places between */
};

void pattern_write(void *block, struct pattern pattern);

/* Whether what was written in the first `length` bytes is still there. */
bool pattern_holds(const void *block, struct pattern pattern, size_t length);

/* Does not fault in what the kernel has never backed. */
bool is_all_zero(const void *start, size_t size);
