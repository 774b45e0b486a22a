/* Seeded sequences of every heap call against the model, under each option that changes a path. */
#include "fixture.h"
#include "kit/random.h"
#include "kit/script.h"

HEAP_SUITE(model);

/* SUMAC_TEST_SEED tries other sequences. */
static void run(const char *settings, uint64_t seed, size_t length, unsigned validate_every) {
    static uint8_t bytes[32 * KB];
    const char *chosen = getenv("SUMAC_TEST_SEED");
    if (chosen) seed += strtoull(chosen, NULL, 0) << 8;
    start(settings);
    for (size_t i = 0; i < length; i++) bytes[i] = (uint8_t)random_next(&seed);
    script_run(bytes, length, validate_every);
}

Test(model, with_the_validator_after_every_step) {
    run("", 1, 4 * KB, 1);
}

Test(model, for_a_long_time) {
    run("huge_pages=off", 2, 32 * KB, 64);
}

Test(model, purging_at_once) {
    run("purge_delay=0", 3, 8 * KB, 32);
}

Test(model, never_purging) {
    run("purge_delay=never,huge_pages=off", 4, 8 * KB, 32);
}

Test(model, against_a_limit) {
    run("limit=24M", 5, 12 * KB, 16);
}

Test(model, with_a_reserve) {
    run("reserve=20M,purge_delay=50ms", 6, 8 * KB, 32);
}

Test(model, with_large_pages_of_an_odd_size) {
    run("min_page_size=33M,huge_pages=on", 7, 2 * KB, 32);
}
