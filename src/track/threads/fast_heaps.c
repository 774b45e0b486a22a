#include "track/threads/fast_heaps.h"

#define ALL_CLOSED                                                                                 \
    { &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, &no_heap, false }

_Thread_local struct fast_heaps fast_heaps = ALL_CLOSED;

void fast_heaps_close(void) {
    fast_heaps = (struct fast_heaps)ALL_CLOSED;
}
