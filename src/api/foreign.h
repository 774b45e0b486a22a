/* Blocks that are not the heap's: those from glibc's own malloc, and emergency blocks. */
#pragma once

#include "base/base.h"

/* Memory for a signal handler, such as a crash handler, that interrupted Sumac while Sumac held a
 * lock. The memory is zeroed and never reused, and the call takes no lock. NULL once the memory has
 * run out. */
void *emergency_alloc(size_t size, size_t alignment);

/* Whether a pointer outside the heap's pages can be a block at all. */
bool foreign_is_block(const void *pointer);

size_t foreign_size(const void *block);
void foreign_free(void *block);

/* Notes where glibc's own functions are. Call before redirecting their names. */
void foreign_find_glibc(void);
