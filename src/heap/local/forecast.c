#include "heap/local/forecast.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "os/clock.h"
#include "os/map.h"
#include "os/residency.h"
#include "os/thread.h"

/* The kernel is asked about a thread or a kind at most once for each WINDOW of new memory. A
 * smaller window would cost more: asking takes microseconds, and a sample splits the mapping of a
 * huge OS page. */
#define WINDOW (512 * KB)

/* A kind is sampled once in each period of new memory, and judged when the period ends. The period
 * is proven / 2, but at least WINDOW and at most LONGEST_PERIOD. A kind that turns sparse wastes up
 * to 2 periods of prefaulted memory. */
#define LONGEST_PERIOD (16 * MB)

/* The first kind has blocks of up to 16 KB, and each later kind has blocks up to 4 times as
 * large. */
enum { SIZES = 10 };

/* A thread is loading in bulk once it has taken BULK bytes of new memory without a pause. A window
 * counts as a pause if the thread slept in it, or if
 *      microseconds * BYTES_PER_US + frees * BYTES_PER_FREE > bytes taken
 *
 * At BYTES_PER_US (about 500 MB a second), small faults alone would take over a quarter of the
 * thread's time. The frees tell a frame from a loader in a game that does not sleep between
 * frames. */
#define BULK (4 * MB)
enum { BYTES_PER_US = 512, BYTES_PER_FREE = 256 };

/* After a slow huge fault, a thread takes this much in small faults before it tries again. With
 * much less, a kernel that must compact memory slows loading. With more, fewer OS pages are huge.
 */
#define AFTER_A_STALL (32 * MB)

struct block_kind {
    char *probe;            /* the OS page of the sample that says whether it was filled; or NULL */
    const char *span_start; /* of the sample */
    size_t taken;           /* bytes of new memory in this period */
    size_t proven;          /* bytes since the kind was last found sparse */
    bool is_sparse;         /* the last verdict; a new kind is neither sparse nor proven */
};

struct forecaster {
    struct block_kind kinds[2][SIZES]; /* by whether they are zeroed, and by size */

    size_t run;     /* bytes of new memory since the last pause, up to BULK */
    size_t backoff; /* bytes of new memory until the next huge fault may be tried */
    struct window {
        size_t bytes;
        uint64_t opened_ns;
        uint32_t frees;
        struct os_usage usage;
    } window;
};

static size_t size_index(size_t block_size) {
    size_t index = 0;
    for (size_t rest = (block_size - 1) / (16 * KB); rest && index < SIZES - 1; rest /= 4) index++;
    return index;
}

/* Judges a kind by whether the game wrote to its sample's probe. If the sample's span has been
 * freed and merged, its page may be unmapped, and the verdict stays as it was. */
static void judge(struct block_kind *kind) {
    bool is_dense = kind->proven > 0;
    if (address_map_span(kind->span_start)) {
        is_dense = os_was_written(kind->probe);
        kind->is_sparse = !is_dense;
    }
    kind->proven = is_dense ? kind->proven + min_size(kind->taken, PTRDIFF_MAX - kind->proven) : 0;
    kind->taken = 0;
    kind->probe = NULL;
}

struct forecast forecast_density(struct thread_heap *heap, size_t block_size, bool zeroed) {
    if (options.huge_pages == HUGE_PAGES_ON) return (struct forecast){.dense = SIZE_MAX};
    if (!heap->forecaster &&
        !(heap->forecaster = arena_metadata(heap->arena, sizeof *heap->forecaster)))
        return (struct forecast){0};
    /* Blocks of about an OS page or less touch every OS page of their slab. */
    if (block_size <= GRANULE + 2 * CACHE_LINE) return (struct forecast){.dense = SIZE_MAX};
    size_t index = size_index(block_size);
    struct block_kind *kind = &heap->forecaster->kinds[zeroed][index];
    size_t period = max_size(min_size(kind->proven / 2, LONGEST_PERIOD), WINDOW);
    if (kind->probe && kind->taken >= period) judge(kind);
    /* Until its first verdict, a kind is taken to be like the next smaller one. */
    bool is_new = index && !kind->proven && !kind->is_sparse;
    return (struct forecast){kind, is_new ? kind[-1].proven : kind->proven};
}

static struct window open_window(const struct thread_heap *heap) {
    return (struct window){0, os_now_ns(), thread_heap_frees(heap), os_thread_usage()};
}

/* A window in which the thread lost its processor proves nothing either way. */
static void close_window(struct thread_heap *heap) {
    struct forecaster *forecaster = heap->forecaster;
    struct window last = forecaster->window, next = forecaster->window = open_window(heap);
    uint64_t cost = (uint64_t)(next.frees - last.frees) * BYTES_PER_FREE;
    if (next.usage.preemptions == last.usage.preemptions)
        cost += (next.opened_ns - last.opened_ns) / 1000 * BYTES_PER_US;
    else
        last.bytes = 0;
    bool slept = next.usage.sleeps != last.usage.sleeps;
    bool paused = slept || cost > max_size(last.bytes, WINDOW);
    forecaster->run = paused ? 0 : min_size(forecaster->run + last.bytes, BULK);
    if (slept) forecaster->backoff = 0; /* the background thread may help it again */
}

bool forecast_is_loading(const struct thread_heap *heap) {
    const struct forecaster *forecaster = heap->forecaster;
    return forecaster && (forecaster->run == BULK || forecaster->backoff) &&
           options.huge_pages != HUGE_PAGES_OFF;
}

size_t forecast_huge_bytes(struct thread_heap *heap, struct forecast forecast, size_t size) {
    if (options.huge_pages == HUGE_PAGES_ON) return SIZE_MAX;
    if (options.huge_pages == HUGE_PAGES_OFF || !forecast.dense) return 0;
    struct forecaster *forecaster = heap->forecaster;
    if (forecaster->backoff || forecaster->run + forecaster->window.bytes < BULK) return 0;
    close_window(heap);
    return forecaster->run == BULK ? min_size(forecast.dense, size) : 0;
}

/* The probe lies three quarters of the way through, where a stack or a partly filled buffer has not
 * been written. */
static void take_sample(struct block_kind *kind, const struct span *span, struct region block) {
    size_t unit = os_page_size();
    struct region pages = region_inner(block, unit);
    if (!region_size(pages) || span->page->reserved) return;
    char *probe = pages.start + align_down(region_size(pages) / 4 * 3 - 1, unit);
    if (!os_purge(probe, unit)) return;
    kind->probe = probe;
    kind->span_start = span->start;
}

void forecast_note(struct thread_heap *heap, struct forecast forecast, const struct span *span,
                   struct region block, const struct contents *contents) {
    size_t bytes =
        region_size(contents->of[SPAN_CLEAN]) + region_size(contents->of[SPAN_PREFAULTED]);
    if (!bytes) return;
    heap->has_grown = true;
    struct forecaster *forecaster = heap->forecaster;
    if (!forecaster) return;
    struct block_kind *kind = forecast.kind;
    if (kind && !kind->probe) take_sample(kind, span, block);
    if (kind) kind->taken += min_size(bytes, PTRDIFF_MAX - kind->taken);
    if (kind && kind->is_sparse) return;
    forecaster->backoff = contents->huge_faults == HUGE_FAULTS_SLOW
                              ? AFTER_A_STALL
                              : forecaster->backoff - min_size(forecaster->backoff, bytes);
    /* Time spent in huge faults must not count as a pause, so they open a new window. */
    if (!forecaster->window.opened_ns || contents->huge_faults != HUGE_FAULTS_NONE)
        forecaster->window = open_window(heap);
    else if (forecaster->window.bytes >= WINDOW)
        close_window(heap);
    forecaster->window.bytes += bytes;
}
