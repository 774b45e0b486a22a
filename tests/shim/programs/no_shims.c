/* Built without its shims, Sumac serves its own names and leaves malloc to whoever has it. */
#include "case.h"

#include <sumac/sumac.h>

static size_t bytes_in_sumac(void) {
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    return stats.in_use;
}

int main(void) {
    size_t before = bytes_in_sumac();
    void *other = filled(4 * MB, 'm');
    MUST(bytes_in_sumac() == before);
    void *own = sumac_calloc(4, MB);
    MUST(own && holds(own, 4 * MB, 0) && bytes_in_sumac() >= before + 4 * MB);
    sumac_free(own);
    free(other);
    return 0;
}
