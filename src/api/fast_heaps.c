#include "api/fast_heaps.h"

_Thread_local struct fast_heaps fast_heaps = {&no_heap, &no_heap};

void fast_heaps_close(void) {
    fast_heaps = (struct fast_heaps){&no_heap, &no_heap};
}
