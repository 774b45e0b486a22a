/* The temp slot: each thread's arena that reuses its holes. Only that thread touches it. */
#pragma once

#include "thread.h"

extern INTERNAL sumac_allocator temp_allocator;
