#include "heap/local/clear.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/huge_pages.h"
#include "os/map.h"
#include "os/residency.h"

#include <string.h>

/* A page fault takes as long as zeroing about this many OS pages. So memory is purged instead of
 * zeroed if less than 1 / WRITES_PER_FAULT of it is resident. It then never fills up as successive
 * users touch new places. */
enum { WRITES_PER_FAULT = 64 };

/* With ZEROS_MAY_GO, resident zeros are purged once a thread has read through this many times their
 * size. With a much smaller value, a game that uses more of a table now and then would fault it in
 * each time. With a much larger one, an almost empty table would be read through at every reuse. */
enum { READS_BEFORE_PURGE = 16 };

/* The kernel is not asked about a shorter run, in which a single fault would cost more than writing
 * all of it. */
#define WORTH_ASKING (WRITES_PER_FAULT * GRANULE)

/* A run of OS pages that are alike is assumed to go on for RUN_FACTOR times its length so far. A
 * larger factor needs fewer looks, but writes or purges more than is needed. */
enum { RUN_FACTOR = 3 };

static bool granule_is_zero(const char *start) {
    static const _Alignas(CACHE_LINE) char zeros[GRANULE];
    return memcmp(start, zeros, GRANULE) == 0;
}

/* Zeroes the granules that are not zero yet. The rest are left alone, because an OS page that was
 * only read takes no memory. A run that is not zero is assumed to go on, possibly past `pages` as
 * far as `limit`. Returns the final run of zeros, which is an empty region at the end of the work
 * if there was none. */
static struct region zero_written(struct region pages, const char *limit) {
    struct region zeros = {pages.start, pages.start};
    for (size_t run = 0, size; zeros.end < (run ? limit : pages.end);) {
        char *at = zeros.end;
        bool is_zero = granule_is_zero(at);
        size = is_zero ? GRANULE : min_size(max_size(run * RUN_FACTOR, GRANULE), limit - at);
        run = is_zero ? 0 : run + size;
        if (!is_zero) memset(at, 0, size);
        zeros = (struct region){is_zero ? zeros.start : at + size, at + size};
    }
    return zeros;
}

/* What is not resident may be in swap, so it cannot just be skipped. */
static void zero_absent(struct region pages) {
    if (!huge_pages_purge(pages)) zero_written(pages, pages.end);
}

/* Zeroes resident memory, and returns where it stopped. */
static char *zero_resident(struct region pages, const char *limit, enum resident_zeros rule) {
    static _Thread_local uint64_t zeros_read;
    struct region zeros = zero_written(pages, limit), whole = region_inner(zeros, os_page_size());
    if (rule == ZEROS_STAY || region_size(whole) <= WORTH_ASKING ||
        options.purge_delay == OPTION_NEVER)
        return zeros.end;
    zeros_read += region_size(whole);
    if (zeros_read / READS_BEFORE_PURGE >= region_size(whole)) {
        huge_pages_purge(whole);
        zeros_read = 0;
    }
    return zeros.end;
}

static void zero_by_residency(struct region pages, const unsigned char *present, size_t unit,
                              enum resident_zeros rule) {
    size_t count = region_size(pages) / unit;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !((present[end] ^ present[first]) & 1)) end++;
        struct region run = {pages.start + first * unit, pages.start + end * unit};
        if (present[first] & 1)
            zero_resident(run, run.end, rule);
        else
            zero_absent(run);
    }
}

/* Zeroes memory according to which of its OS pages are resident. A sparse run is assumed to go on,
 * so a huge block needs few system calls. Returns the part that is left if the kernel will not say
 * what is resident. */
static struct region zero_by_asking(struct region pages, size_t unit, enum resident_zeros rule) {
    unsigned char present[OS_PAGES_AT_A_TIME];
    for (size_t sparse_run = 0; pages.start < pages.end;) {
        size_t count = min_size(region_size(pages) / unit, sizeof present), resident = 0;
        if (!os_ask_resident((uintptr_t)pages.start, count, present)) break;
        for (size_t i = 0; i < count; i++) resident += present[i] & 1;
        struct region part = {pages.start, pages.start + count * unit};
        bool is_sparse = resident * WRITES_PER_FAULT < count && options.purge_delay != OPTION_NEVER;
        if (is_sparse) {
            part.end += min_size(sparse_run * RUN_FACTOR, pages.end - part.end);
            zero_absent(part);
        } else if (resident == count && unit == GRANULE) {
            part.end = zero_resident(part, pages.end, rule);
        } else {
            zero_by_residency(part, present, unit, rule);
        }
        sparse_run = is_sparse ? sparse_run + region_size(part) : 0;
        pages.start = part.end;
    }
    return pages;
}

void clear_region(const struct page *page, struct region region, enum resident_zeros rule) {
    size_t unit = os_page_size();
    struct region pages = region_inner(region, unit);
    if (!region_size(pages)) pages = (struct region){region.end, region.end};
    if (!region_size(region)) return;
    memset(region.start, 0, pages.start - region.start);
    memset(pages.end, 0, region.end - pages.end);
    if (region_size(pages) > WORTH_ASKING && !page->reserved)
        pages = zero_by_asking(pages, unit, rule);
    zero_written(pages, pages.end);
}

void clear_or_copy(char *to, const char *from, size_t size) {
    size_t done = 0;
    for (size_t at = 0; size >= HUGE_BLOCK && at + GRANULE <= size; at += GRANULE) {
        size_t first = at;
        while (size - at >= GRANULE && granule_is_zero(from + at)) at += GRANULE;
        if (at - first >= WORTH_ASKING) {
            memcpy(to + done, from + done, first - done);
            clear_region(address_map_span(to)->page, (struct region){to + first, to + at},
                         ZEROS_STAY);
            done = at;
        }
        if (at == first) at += PAGE_UNIT; /* a dense block is looked at only here and there */
    }
    memcpy(to + done, from + done, size - done);
}
