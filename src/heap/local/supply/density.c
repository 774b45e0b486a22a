#include "heap/local/supply/density.h"

#include "os/map.h"
#include "os/residency.h"

#define PROBE (16 * KB)

/* How far a verdict holds. A dense one also holds for no more than has been proved. */
#define LEAST_ALLOWANCE (4 * MB)
#define MOST_ALLOWANCE (32 * MB)
enum { PROVEN_SHARE = 4, SPARSE_SAMPLE_GAP = 16 };

/* The kinds go up by a factor of four, from blocks of up to 16 KB. */
enum { SIZES = 10 };

struct sample {
    char *probes[2]; /* NULL if there is no sample */
};

struct block_kind {
    /* The newest first. The game may not have filled that one yet, so the one before counts too. */
    struct sample samples[2];
    size_t allowance; /* bytes until the next sample */
    size_t unjudged;  /* bytes since the last verdict */
    size_t proven;    /* bytes since the kind was last found sparse */
    uint8_t verdicts; /* the last eight, newest lowest; a set bit is a dense one */
    bool judged, dense;
};

struct density {
    struct block_kind kinds[2][SIZES];
};

static size_t probe_size(void) {
    return max_size(PROBE, os_page_size());
}

static bool was_touched(struct sample sample) {
    for (size_t i = 0; i < COUNT_OF(sample.probes); i++)
        if (!sample.probes[i] || os_resident_bytes(sample.probes[i], probe_size()) < probe_size())
            return false;
    return true;
}

static void judge(struct block_kind *kind, size_t bytes) {
    kind->judged = true;
    kind->dense = was_touched(kind->samples[0]) || was_touched(kind->samples[1]);
    kind->verdicts = (uint8_t)(kind->verdicts << 1 | kind->dense);
    if (kind->dense) {
        kind->proven += min_size(kind->unjudged, PTRDIFF_MAX - kind->proven);
        kind->allowance = min_size(
            min_size(kind->proven, LEAST_ALLOWANCE + kind->proven / PROVEN_SHARE), MOST_ALLOWANCE);
        kind->samples[0] = kind->samples[1] = (struct sample){0};
    } else if (kind->samples[1].probes[0]) {
        kind->proven = 0;
        kind->allowance =
            min_size(bytes, 2 * LEAST_ALLOWANCE / SPARSE_SAMPLE_GAP) * SPARSE_SAMPLE_GAP;
    }
    kind->unjudged = 0;
}

static size_t size_index(size_t block_size) {
    size_t index = 0;
    for (size_t rest = (block_size - 1) / (16 * KB); rest && index < SIZES - 1; rest /= 4) index++;
    return index;
}

struct forecast density_forecast(struct thread_heap *heap, size_t block_size, size_t bytes,
                                 bool zeroed) {
    if (!heap->density && !(heap->density = arena_metadata(heap->arena, sizeof *heap->density)))
        return (struct forecast){0};
    size_t index = size_index(block_size);
    struct block_kind *kind = &heap->density->kinds[zeroed][index];
    if (!kind->allowance && kind->samples[0].probes[0]) judge(kind, bytes);
    kind->allowance -= min_size(kind->allowance, bytes);
    kind->unjudged += min_size(bytes, PTRDIFF_MAX - kind->unjudged);
    /* The first block of a kind is taken to be like those of the next smaller kind. */
    bool dense = kind->judged || !index ? kind->dense : kind[-1].dense && kind[-1].proven >= bytes;
    return (struct forecast){dense, dense || kind->verdicts, kind->allowance ? NULL : kind};
}

/* One probe is near the start, past any header, and one is at the end. Both lie in memory that has
 * been faulted in if any has, so that they cost the rest of it no huge page. */
void density_sample(struct block_kind *kind, struct region memory, bool untouched) {
    struct region whole = region_inner(memory, os_page_size());
    size_t size = region_size(whole), probe = probe_size();
    if (size < probe) return;
    size_t first = align_down(min_size((size - probe) / 4, 256 * KB), os_page_size());
    struct sample sample = {{whole.start + first, whole.end - probe}};
    /* Huge pages stay on: the block is in use, and changing a mapping can take milliseconds. */
    for (size_t i = 0; i < COUNT_OF(sample.probes) && !untouched; i++)
        os_purge(sample.probes[i], probe);
    kind->samples[1] = kind->samples[0];
    kind->samples[0] = sample;
}
