#include "report/formats/json.h"

#include "report/formats/json_writer.h"

#include <inttypes.h>

/* How a byte of a page is used. Any other byte is free and has been purged. */
enum use { USE_LIVE, USE_SLACK, USE_FREE_RESIDENT, USES };

static uint64_t bytes_of(const struct snapshot_span *span, enum use use) {
    if (span->kind == SNAPSHOT_SPAN_FREE)
        return use == USE_FREE_RESIDENT ? MIN(span->resident_bytes, span->size) : 0;
    uint64_t live = MIN(span->live_bytes, span->size);
    if (use == USE_LIVE) return live;
    return use == USE_SLACK ? span->size - live : 0;
}

/* Adds each cell's percentage of each use, assuming that uses are spread evenly within a span. */
static void add_cells(GString *out, const struct snapshot_span *spans, size_t count,
                      unsigned cells) {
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
    json_token(out, "cells", "[");
    for (unsigned i = 0; i < cells * USES; i++)
        json_signed(out, NULL, (int)(shares[i] * 1000 + 5) / 10);
    g_string_append_c(out, ']');
}

static void add_page(GString *out, const struct snapshot_span *spans, size_t count,
                     unsigned cells) {
    uint64_t size = 0, used[USES] = {0}, free_spans = 0, largest_free = 0;
    for (size_t i = 0; i < count; i++) {
        size += spans[i].size;
        for (enum use use = 0; use < USES; use++) used[use] += bytes_of(&spans[i], use);
        if (spans[i].kind != SNAPSHOT_SPAN_FREE) continue;
        free_spans++;
        largest_free = MAX(largest_free, spans[i].size);
    }
    g_autofree char *address = g_strdup_printf("0x%" PRIx64, spans->page);
    json_token(out, NULL, "{");
    json_text(out, "address", address);
    json_count(out, "bytes", size);
    json_count(out, "live_bytes", used[USE_LIVE]);
    json_count(out, "slack_bytes", used[USE_SLACK]);
    json_count(out, "free_resident_bytes", used[USE_FREE_RESIDENT]);
    json_count(out, "free_spans", free_spans);
    json_count(out, "largest_free_bytes", largest_free);
    if (cells) add_cells(out, spans, count, cells);
    g_string_append_c(out, '}');
}

void json_add_pages(GString *out, const struct snapshot *snapshot, unsigned cells) {
    const struct snapshot_span *spans = snapshot->spans.at;
    json_token(out, "pages", "[");
    for (size_t first = 0, end = 0; first < snapshot->spans.count; first = end) {
        while (end < snapshot->spans.count && spans[end].page == spans[first].page) end++;
        add_page(out, spans + first, end - first, cells);
    }
    g_string_append_c(out, ']');
}
