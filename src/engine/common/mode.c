#include "mode.h"

atomic_uint mode_cached;

unsigned mode_find(void) {
    unsigned mode = MODE_KNOWN;
    if (sumac_get_tracking() == SUMAC_TRACK_FULL) mode |= MODE_TRACKING;
    if (__asan_poison_memory_region) mode |= MODE_POISONING;
    unsigned earlier = 0;
    atomic_compare_exchange_strong_explicit(&mode_cached, &earlier, mode, memory_order_relaxed,
                                            memory_order_relaxed);
    return earlier ? earlier : mode;
}
