/* Blocks from a game's own pools, and resources. */
#include "fixture.h"

Test(registry, a_pool_slot_is_found_before_the_block_that_holds_it) {
    start_tracking("");
    char *pool = sumac_malloc(1000);
    sumac_flag_current_allocs();
    sumac_register_block(pool + 100, 20);
    struct sumac_block slot = sumac_block_info(pool + 119);
    cr_assert(slot.address == pool + 100 && slot.size == 20 && slot.number == 2);
    cr_assert_eq(slot.flags, SUMAC_BLOCK_LIVE | SUMAC_BLOCK_UNFLAGGED | SUMAC_BLOCK_REGISTERED);
    cr_assert_eq(sumac_block_info(pool + 120).address, pool);
    cr_assert_eq(sumac_count_unflagged_allocs(), 1);
    cr_assert(sumac_mark_forever(pool + 100));
    cr_assert_eq(sumac_count_unflagged_allocs(), 0);
}

Test(registry, families_tell_equal_handles_apart) {
    start_tracking("");
    char family[] = "texture";
    sumac_register_resource(family, 7, UINT64_C(5) << 30);
    sumac_register_resource("buffer", 7, 64);
    sumac_unregister_resource("buffer", 7);
    sumac_unregister_resource("shader", 7);
    sumac_unregister_range(NULL, SIZE_MAX);
    family[0] = '?';
    struct seen seen = {0};
    cr_assert(sumac_visit_unflagged_allocs(note_block, &seen));
    cr_assert(seen.count == 1 && seen.blocks[0].handle == 7 && !seen.blocks[0].address);
    cr_assert_eq(seen.blocks[0].size, UINT64_C(5) << 30);
    cr_assert_str_eq(seen.blocks[0].family, "texture");
}

Test(registry, it_agrees_with_an_array) {
    enum { SLOTS = 2000, SLOT_SIZE = 16 };
    static char pool[SLOTS][SLOT_SIZE];
    static size_t sizes[SLOTS];
    start_tracking("");
    uint64_t random = 5;
    for (int step = 0; step < 30000; step++) {
        size_t slot = next_random(&random) % SLOTS, choice = next_random(&random) % 100;
        size_t cleared = choice < 70 ? 0 : choice < 98 ? 1 : next_random(&random) % 50;
        if (cleared > SLOTS - slot) cleared = SLOTS - slot;
        if (choice < 70)
            sumac_register_block(pool[slot], sizes[slot] = 1 + choice % SLOT_SIZE);
        else if (cleared == 1)
            sumac_unregister_block(pool[slot]);
        else
            sumac_unregister_range(pool[slot], cleared * SLOT_SIZE);
        for (size_t i = 0; i < cleared; i++) sizes[slot + i] = 0;
        if (step % 1000) continue;
        size_t count = 0, wrong = 0;
        for (size_t i = 0; i < SLOTS; i++) {
            count += sizes[i] != 0;
            wrong += sumac_block_info(pool[i]).size != sizes[i];
        }
        cr_assert(!wrong && sumac_count_unflagged_allocs() == count, "at step %d", step);
    }
}
