/* What the collector's tests share. */
#pragma once

#include "../support.h"

#include <sumac/gc.h>

#define DEFINE(...)                                                                                \
    sumac_gc_define_class(&(struct sumac_gc_class_info){__VA_ARGS__},                              \
                          sizeof(struct sumac_gc_class_info))

#define CONFIGURE(field, value)                                                                    \
    do {                                                                                           \
        struct sumac_gc_config config;                                                             \
        sumac_gc_get_config(&config, sizeof config);                                               \
        config.field = value;                                                                      \
        REQUIRE(sumac_gc_set_config(&config, sizeof config));                                      \
    } while (0)

static inline struct sumac_gc_stats gc_stats(void) {
    struct sumac_gc_stats stats;
    sumac_gc_get_stats(&stats, sizeof stats);
    return stats;
}

static inline size_t collect_and_sweep(void) {
    size_t dead = sumac_gc_collect();
    while (!sumac_gc_sweep(SUMAC_GC_UNLIMITED)) usleep(50);
    return dead;
}
