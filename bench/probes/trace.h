/* A trace is a file of these, in the order of the calls. A slot stands for a block's address. */
#pragma once

#include <stdint.h>

enum { TRACE_SLOT_BITS = 24, TRACE_SLOTS = 1 << TRACE_SLOT_BITS };

enum trace_call { TRACE_MALLOC, TRACE_CALLOC, TRACE_ALIGNED, TRACE_REALLOC, TRACE_FREE };

struct trace_event {
    uint32_t slot : TRACE_SLOT_BITS;
    uint32_t call : 3;
    uint32_t alignment_log : 5;
    uint32_t size;
};
