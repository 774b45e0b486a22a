/* The temp slot, which is a bump arena for each thread that also reuses its holes. Only a thread
 * itself touches its arena, so there is no lock. */
#pragma once

#include "thread.h"

extern INTERNAL sumac_allocator temp_allocator;
