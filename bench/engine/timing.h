/* What the engine's benchmarks share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the samples. */
static inline double quantile(double *samples, size_t count, double fraction) {
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[(size_t)(fraction * (double)(count - 1))];
}

/* The median and the quartiles. */
static inline void print_ratio(double *ratios, size_t count) {
    printf("  %.2f (%.2f-%.2f)", quantile(ratios, count, 0.5), quantile(ratios, count, 0.25),
           quantile(ratios, count, 0.75));
}

static inline void require(int condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "benchmark failed: %s\n", what);
    exit(1);
}
