#include "report/formats/json.h"

#include <inttypes.h>

/* What a byte of a page can be. The rest is free, and has been given back to the kernel. */
enum use { USE_LIVE, USE_SLACK, USE_FREE_RESIDENT, USES };

static uint64_t bytes_of(const struct snapshot_span *span, enum use use) {
    if (span->kind == SNAPSHOT_SPAN_FREE)
        return use == USE_FREE_RESIDENT ? MIN(span->resident_bytes, span->size) : 0;
    uint64_t live = MIN(span->live_bytes, span->size);
    if (use == USE_LIVE) return live;
    return use == USE_SLACK ? span->size - live : 0;
}

/* For each cell, the percentage of each use. A span's uses are taken to be spread evenly. */
static json_t *cells_value(const struct snapshot_span *spans, size_t count, unsigned cells) {
    double size = 0, start = 0;
    for (size_t i = 0; i < count; i++) size += (double)spans[i].size;
    g_autofree double *shares = g_new0(double, cells *USES);
    for (size_t i = 0; i < count; i++) {
        if (!spans[i].size) continue;
        double end = start + (double)spans[i].size / size * cells;
        for (unsigned cell = (unsigned)start; cell < cells && cell < end; cell++) {
            double overlap = MIN(end, cell + 1) - MAX(start, cell);
            for (enum use use = 0; use < USES; use++)
                shares[cell * USES + use] +=
                    overlap * (double)bytes_of(&spans[i], use) / (double)spans[i].size;
        }
        start = end;
    }
    json_t *array = json_array();
    for (unsigned i = 0; i < cells * USES; i++)
        json_array_append_new(array, json_integer((int)(shares[i] * 1000 + 5) / 10));
    return array;
}

static json_t *page_value(const struct snapshot_span *spans, size_t count, unsigned cells) {
    uint64_t size = 0, used[USES] = {0}, free_spans = 0, largest_free = 0;
    for (size_t i = 0; i < count; i++) {
        size += spans[i].size;
        for (enum use use = 0; use < USES; use++) used[use] += bytes_of(&spans[i], use);
        if (spans[i].kind != SNAPSHOT_SPAN_FREE) continue;
        free_spans++;
        largest_free = MAX(largest_free, spans[i].size);
    }
    json_t *page = json_pack(
        "{so so so so so so so}", "address", json_sprintf("0x%" PRIx64, spans->page), "bytes",
        json_count(size), "live_bytes", json_count(used[USE_LIVE]), "slack_bytes",
        json_count(used[USE_SLACK]), "free_resident_bytes", json_count(used[USE_FREE_RESIDENT]),
        "free_spans", json_count(free_spans), "largest_free_bytes", json_count(largest_free));
    if (cells) json_object_set_new(page, "cells", cells_value(spans, count, cells));
    return page;
}

json_t *json_pages(const struct snapshot *snapshot, unsigned cells) {
    const struct snapshot_span *spans = snapshot->spans.at;
    json_t *pages = json_array();
    for (size_t first = 0, end = 0; first < snapshot->spans.count; first = end) {
        while (end < snapshot->spans.count && spans[end].page == spans[first].page) end++;
        json_array_append_new(pages, page_value(spans + first, end - first, cells));
    }
    return pages;
}
