#include "heap/faults.h"

#include "heap/free_spans.h"
#include "os/clock.h"
#include "os/map.h"
#include "os/options.h"

/* All of these count bytes of fresh memory handed out. */
#define FIRST_TRIAL (8 * MB)
#define LATER_TRIAL (4 * MB)
#define BETWEEN_TRIALS (128 * MB)
#define FIRST_ABSTINENCE (16 * MB)
#define LONGEST_ABSTINENCE (1024 * MB)

/* A zeroed block of this size is most often a table that stays nearly empty. */
#define SPARSE_TABLE (64 * MB)

enum {
    SAMPLES_MAX = 16,
    STALL_NS = 1500000, /* longer than the small faults that a huge one saves */
};

/* All under the tree lock. */
static uint64_t growth;
static uint64_t trial_start, trial_end;
static struct stretch samples[SAMPLES_MAX];
static size_t sample_count;
static bool dense; /* the last trial's verdict */
static uint64_t last_stall, abstinence;

static void add_sample(struct stretch fresh) {
    fresh.size = min_size(fresh.size, HUGE_OS_PAGE);
    struct stretch *last = sample_count ? &samples[sample_count - 1] : NULL;
    if (last && last->start + last->size == fresh.start)
        last->size += fresh.size;
    else if (sample_count < SAMPLES_MAX)
        samples[sample_count++] = fresh;
}

static void end_trial(void) {
    size_t sampled = 0, touched = 0;
    for (; sample_count; sample_count--) {
        struct stretch sample = samples[sample_count - 1];
        sampled += sample.size;
        touched += os_resident_bytes(sample.start, sample.size);
    }
    dense = touched >= sampled / 4 * 3;
    trial_start = growth + (dense ? BETWEEN_TRIALS : 0);
}

/* Whether the game is left to fault this in by itself. */
static bool is_on_trial(struct stretch fresh) {
    if (growth >= trial_end && sample_count) end_trial();
    if (growth < trial_start) return false;
    /* A long span would make the trial dear, and huge pages fill only what is touched of it. */
    if (dense && fresh.size > HUGE_OS_PAGE) {
        trial_end += fresh.size;
        return false;
    }
    if (!sample_count) trial_end = growth + (growth ? LATER_TRIAL : FIRST_TRIAL);
    add_sample(fresh);
    return true;
}

struct fault_plan faults_plan(struct page *page, struct stretch fresh, bool zeroed) {
    if (options.huge_pages == HUGE_PAGES_ON) {
        page_use_huge(page, true);
        return (struct fault_plan){0};
    }
    bool helps = !(zeroed && fresh.size >= SPARSE_TABLE) && !is_on_trial(fresh);
    bool huge = helps && options.huge_pages == HUGE_PAGES_AUTO && growth >= last_stall + abstinence;
    growth += fresh.size;
    page_use_huge(page, huge);
    return (struct fault_plan){{fresh.start, helps ? min_size(fresh.size, HUGE_OS_PAGE) : 0}, huge};
}

/* Stalls that come one after another double the pause. */
static void note_stall(void) {
    os_lock(&tree_lock);
    bool again = growth < last_stall + 2 * abstinence;
    abstinence = again ? min_size(2 * abstinence, LONGEST_ABSTINENCE) : FIRST_ABSTINENCE;
    last_stall = growth;
    os_unlock(&tree_lock);
}

void faults_carry_out(struct fault_plan plan) {
    if (!plan.ahead.size) return;
    uint64_t start = os_now_ns();
    os_populate(plan.ahead.start, plan.ahead.size);
    if (plan.may_stall && os_now_ns() - start > STALL_NS) note_stall();
}
