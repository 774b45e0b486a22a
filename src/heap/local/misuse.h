/* The bad frees that the heap detects without tracking. Each ends the program, as glibc would. */
#pragma once

#include "base/base.h"

COLD _Noreturn void misuse_double_free(const void *block);
COLD _Noreturn void misuse_double_free_in(const void *slab_start, size_t block_size);
COLD _Noreturn void misuse_not_a_block(const void *pointer);
