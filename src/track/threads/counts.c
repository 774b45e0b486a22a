#include "track/threads/counts.h"

enum { HOT_FROM = 256, BATCH_MAX = 1024 };

/* It fails if another thread has reserved later ones. */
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
