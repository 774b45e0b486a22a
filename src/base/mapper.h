/* Where an array or a pool gets its memory. */
#pragma once

#include "base/base.h"

struct mapper {
    void *(*map)(size_t size); /* zeroed and aligned to an OS page, or NULL */
    void (*unmap)(void *start, size_t size);
};
