#include "track/threads/numbers.h"

enum {
    /* A longer range leaves longer gaps. With a much shorter one, reserving shows in the profile.
     */
    LONGEST_RANGE = 256,
    /* Until a thread has had this many numbers in a row it takes one at a time, and leaves no gap.
     */
    UNDISTURBED_RUN = 256,
    /* A thread becomes independent after about INTERRUPTIONS runs that are much shorter than
     * SHORT_RUN. With lower values, a game that hands work to a loader thread would get other
     * numbers in each run. */
    SHORT_RUN = 16,
    INTERRUPTIONS = 1024,
};

/* A thread that has just found numbers to be short may be given one this much higher. */
#define LAST_SHORT_NUMBER ((UINT64_C(1) << SHORT_NUMBER_BITS) - (1 << 24))

struct numbers numbers;

static void note_interruption(struct number_range *range) {
    uint64_t run = LOAD_RELAXED(range->given) - range->run_began;
    uint64_t pressure = range->pressure + SHORT_RUN;
    range->pressure = pressure > run ? pressure - run : 0;
    range->run_began += run;
}

static uint64_t choose_length(struct number_range *range) {
    bool is_independent = range->pressure > (uint64_t)INTERRUPTIONS * SHORT_RUN;
    range->rival = is_independent ? &numbers.cut : &numbers.reserved;
    if (is_independent) return LONGEST_RANGE;
    if (LOAD_RELAXED(numbers.reserved) != range->end) note_interruption(range);
    return LOAD_RELAXED(range->given) - range->run_began < UNDISTURBED_RUN ? 1 : LONGEST_RANGE;
}

uint64_t numbers_reserve(struct number_range *range) {
    uint64_t length = choose_length(range), start = ADD_RELAXED(numbers.reserved, length);
    if (UNLIKELY(start > LAST_SHORT_NUMBER)) STORE_RELAXED(numbers.are_long, true);
    range->end = start + length;
    return start + 1;
}

uint64_t numbers_last(void) {
    uint64_t highest = 0;
    EACH_TRACK_THREAD (thread) {
        uint64_t last = LOAD_RELAXED(thread->numbers.last);
        if (last > highest) highest = last;
    }
    return highest;
}

uint64_t numbers_given(void) {
    uint64_t given = 0;
    EACH_TRACK_THREAD (thread) given += LOAD_RELAXED(thread->numbers.given);
    return given;
}

uint64_t numbers_cut(void) {
    uint64_t last = numbers_last(), cut = LOAD_RELAXED(numbers.cut);
    while (cut < last && !atomic_compare_exchange_weak(&numbers.cut, &cut, last)) continue;
    return last;
}
