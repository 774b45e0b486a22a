#include "track/threads/numbers.h"

enum {
    /* A longer range leaves longer gaps. With a much shorter range, reserving numbers takes
     * noticeable time. */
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

/* A thread may find numbers.are_long false, and take its number only after other threads have taken
 * many more. The margin covers that. */
#define LAST_SHORT_NUMBER ((UINT64_C(1) << SHORT_NUMBER_BITS) - UINT32_MAX)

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

/* A stack is hot after HOT_FROM ordinals, and its batches then double up to BATCH_MAX. A much
 * smaller BATCH_MAX makes threads contend for the stack's counter, and a larger one leaves longer
 * gaps. */
enum { HOT_FROM = 256, BATCH_MAX = 1024 };

/* Gives back the counter's unused ordinals, unless another thread has reserved later ones. */
static void give_back(const struct stack_counter *counter) {
    atomic_compare_exchange_strong_explicit(
        &stack_data(counter->stack)->count, &(uint32_t){counter->last + counter->left},
        counter->last, memory_order_relaxed, memory_order_relaxed);
}

void counts_reserve_ordinals(struct stack_counter *counter, uint32_t stack) {
    bool is_hot = counter->stack == stack && counter->last >= HOT_FROM;
    uint16_t batch = is_hot ? (uint16_t)min_size(2 * counter->batch, BATCH_MAX) : 1;
    if (counter->left) give_back(counter);
    struct stack_data *data = stack_data(stack);
    /* The acquire pairs with the release in add_site. */
    *counter =
        (struct stack_counter){stack, atomic_load_explicit(&data->site, memory_order_acquire),
                               ADD_RELAXED(data->count, batch), batch, batch};
}

uint32_t counts_last_ordinal(uint32_t stack) {
    uint32_t reserved = LOAD_RELAXED(stack_data(stack)->count);
    EACH_TRACK_THREAD (thread) {
        const struct stack_counter *counter = counts_counter_for(thread, stack);
        if (counter->stack == stack && counter->last + counter->left == reserved)
            return counter->last;
    }
    return reserved;
}

size_t counts_internal_bytes(void) {
    size_t bytes = 0;
    EACH_TRACK_THREAD (thread) bytes += LOAD_RELAXED(thread->internal_bytes);
    /* The counts are not read at one instant. */
    return bytes > PTRDIFF_MAX ? 0 : bytes;
}
