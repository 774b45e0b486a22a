/* The tracking functions with tracking off. */
#include "fixture.h"

Test(off, nothing_is_found_and_nothing_breaks) {
    sumac_set_tag(sumac_tag_named("audio"));
    char *block = sumac_malloc_at(10, "game.c", 1);
    sumac_register_block(block, 5);
    sumac_flag_current_allocs();
    cr_assert_not(sumac_is_tracking() || sumac_mark_forever(block));
    cr_assert_not(sumac_visit_live_allocs(note_block, NULL) || sumac_add_hooks(NULL, NULL, NULL));
    cr_assert_eq(sumac_count_unflagged_allocs() + sumac_check_heap(), 0);
    cr_assert_eq(sumac_block_info(block).flags + sumac_capture_site(NULL, "game.c", 1), 0);
    cr_assert_eq(stats_of(sumac_current_tag()).live_bytes, 10 + 5);
    sumac_free_at(block, "game.c", 2);
}
