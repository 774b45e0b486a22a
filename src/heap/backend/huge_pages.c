#include "heap/backend/huge_pages.h"

#include "config/options.h"
#include "heap/backend/free_spans.h"
#include "os/clock.h"
#include "os/map.h"

/* All of these count bytes of fresh memory handed out. */
#define FIRST_WINDOW (8 * MB)
#define LATER_WINDOW (4 * MB)
#define BETWEEN_WINDOWS (128 * MB)
#define FIRST_BACKOFF (16 * MB)
#define LONGEST_BACKOFF (1024 * MB)

/* A zeroed block of this size is most often a table that stays nearly empty. */
#define SPARSE_TABLE (64 * MB)

enum {
    SAMPLES_MAX = 16,
    STALL_NS = 1500000, /* more than all the small faults that a huge one saves */
};

/* All under the tree lock. */
static uint64_t growth;
static uint64_t window_start, window_end;
static struct region samples[SAMPLES_MAX];
static size_t sample_count;
static bool dense; /* whether the game touched most of the last window */
static uint64_t last_stall, backoff;

static void add_sample(struct region fresh) {
    fresh.size = min_size(fresh.size, HUGE_OS_PAGE);
    struct region *last = sample_count ? &samples[sample_count - 1] : NULL;
    if (last && last->start + last->size == fresh.start)
        last->size += fresh.size;
    else if (sample_count < SAMPLES_MAX)
        samples[sample_count++] = fresh;
}

static void close_window(void) {
    size_t sampled = 0, touched = 0;
    for (; sample_count; sample_count--) {
        struct region sample = samples[sample_count - 1];
        sampled += sample.size;
        touched += os_resident_bytes(sample.start, sample.size);
    }
    dense = touched >= sampled / 4 * 3;
    window_start = growth + (dense ? BETWEEN_WINDOWS : 0);
}

/* Returns whether the memory is part of a sample window, and so must not be prefaulted. */
static bool sample_if_in_window(struct region fresh) {
    if (growth >= window_end && sample_count) close_window();
    if (growth < window_start) return false;
    /* Sampling a long span would cost many small faults. It is skipped: only those of its huge
     * pages that the game touches take memory. */
    if (dense && fresh.size > HUGE_OS_PAGE) {
        window_end += fresh.size;
        return false;
    }
    if (!sample_count) window_end = growth + (growth ? LATER_WINDOW : FIRST_WINDOW);
    add_sample(fresh);
    return true;
}

struct prefault_plan huge_pages_plan(struct page *page, struct region fresh, bool zeroed) {
    if (options.huge_pages == HUGE_PAGES_ON) {
        page_use_huge(page, true);
        return (struct prefault_plan){0};
    }
    bool prefault = !(zeroed && fresh.size >= SPARSE_TABLE) && !sample_if_in_window(fresh);
    bool huge = prefault && options.huge_pages == HUGE_PAGES_AUTO && growth >= last_stall + backoff;
    growth += fresh.size;
    page_use_huge(page, huge);
    return (struct prefault_plan){{fresh.start, prefault ? min_size(fresh.size, HUGE_OS_PAGE) : 0},
                                  huge};
}

/* A stall soon after the last backoff doubles the next. */
static void note_stall(void) {
    os_lock(&tree_lock);
    bool again = growth < last_stall + 2 * backoff;
    backoff = again ? min_size(2 * backoff, LONGEST_BACKOFF) : FIRST_BACKOFF;
    last_stall = growth;
    os_unlock(&tree_lock);
}

void huge_pages_prefault(struct prefault_plan plan) {
    if (!plan.ahead.size) return;
    uint64_t start = os_now_ns();
    os_populate(plan.ahead.start, plan.ahead.size);
    if (plan.may_stall && os_now_ns() - start > STALL_NS) note_stall();
}
