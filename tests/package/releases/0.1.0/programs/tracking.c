/* <sumac/track.h>, <sumac/extend.h>, and the macros of <sumac/debug.h> that record lines. */
#define SUMAC_DEBUG_GUARD
#include "../../check.h"

#include <sumac/sumac.h>
#include <unistd.h>

const char sumac_default_options[] = "on_error=log";

/* What a count should be: the calls find nothing with tracking off. */
#define IF_TRACKING(value) (TRACKING ? (value) : 0)

static void block_information(void) {
    sumac_flag_with_label("level");
    uint32_t line = __LINE__ + 1;
    char *block = SUMAC_MALLOC(100);
    struct sumac_block info = sumac_block_info(block + 50);
    CHECK(info.flags == IF_TRACKING(SUMAC_BLOCK_LIVE | SUMAC_BLOCK_UNFLAGGED));
    void *frames[64];
    CHECK((sumac_site_stack(info.site, frames, 64) > 0) == TRACKING);
    if (TRACKING) {
        CHECK(info.address == block && info.size == 100 && info.number > 0 && info.stack_id);
        CHECK(strcmp(info.file, __FILE__) == 0 && info.line == line && info.ordinal == 1);
        CHECK(info.tag == SUMAC_NO_TAG && !info.family);
    }
    block = SUMAC_REALLOC(block, 200);
    CHECK((sumac_block_info(block).flags & SUMAC_BLOCK_RESIZED) ==
          IF_TRACKING(SUMAC_BLOCK_RESIZED));
    char *zeros = SUMAC_CALLOC(3, 10), *aligned = SUMAC_ALIGNED_ALLOC(256, 10);
    char *copy = SUMAC_STRDUP("text");
    CHECK(!zeros[29] && is_aligned(aligned, 256) && strcmp(copy, "text") == 0);
    CHECK(sumac_count_unflagged_allocs() == IF_TRACKING(4));
    SUMAC_FREE(block), SUMAC_FREE(zeros), SUMAC_FREE(aligned), SUMAC_FREE(copy);
    CHECK(sumac_count_unflagged_allocs() == 0 && sumac_check_heap() == 0);
}

static void blocks_that_are_not_leaks(void) {
    sumac_flag_current_allocs();
    void *marked = SUMAC_MALLOC(1);
    CHECK(sumac_mark_forever(marked) == TRACKING);
    sumac_begin_forever();
    void *scoped = SUMAC_MALLOC(1);
    sumac_end_forever();
    sumac_begin_internal();
    void *internal = SUMAC_MALLOC(1);
    sumac_end_internal();
    void *counted = SUMAC_MALLOC(1);
    CHECK(!!(sumac_block_info(scoped).flags & SUMAC_BLOCK_FOREVER) == TRACKING);
    CHECK(sumac_count_unflagged_allocs() == IF_TRACKING(1));
    free(marked), free(scoped), free(internal), free(counted);
}

static bool add_size(const struct sumac_block *block, void *total) {
    if (block->family) CHECK(strcmp(block->family, "texture") == 0 && block->handle == 7);
    if (block->flags & SUMAC_BLOCK_REGISTERED) *(uint64_t *)total += block->size;
    return true;
}

static void pools_and_resources(void) {
    static char pool[300];
    sumac_register_block(pool, 1);
    sumac_flag_current_allocs();
    sumac_register_block(pool + 100, 20);
    sumac_register_block(pool + 200, 30);
    sumac_register_resource("texture", 7, 4000);
    uint64_t live = 0, unflagged = 0;
    CHECK(sumac_visit_live_allocs(add_size, &live) == TRACKING && live == IF_TRACKING(4051));
    CHECK(sumac_visit_unflagged_allocs(add_size, &unflagged) == TRACKING);
    CHECK(unflagged == IF_TRACKING(4050));
    sumac_unregister_block(pool + 200);
    sumac_unregister_resource("texture", 7);
    CHECK(sumac_count_unflagged_allocs() == IF_TRACKING(1));
    sumac_unregister_range(pool, sizeof pool);
    CHECK(sumac_count_unflagged_allocs() == 0);
}

static void over_budget(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *calls) {
    CHECK(tag == sumac_tag_named("audio") && live_bytes == 600 && budget == 500);
    ++*(int *)calls;
}

static void tags(void) {
    static int calls;
    sumac_tag audio = sumac_tag_named("audio");
    CHECK(audio != SUMAC_NO_TAG && strcmp(sumac_tag_name(audio), "audio") == 0);
    sumac_set_tag_budget(audio, 500, over_budget, &calls);
    CHECK(sumac_set_tag(audio) == SUMAC_NO_TAG && sumac_current_tag() == audio);
    void *kept = SUMAC_MALLOC(200);
    SUMAC_FREE(SUMAC_MALLOC(400));
    CHECK(sumac_set_tag(SUMAC_NO_TAG) == audio && calls == 1);
    GUARDED(struct sumac_tag_stats, stats);
    sumac_get_tag_stats(audio, &stats.value, sizeof stats.value);
    CHECK(stats.value.live_bytes == 200 && stats.value.peak_bytes == 600);
    CHECK(stats.value.budget == 500 && stats.guard == GUARD);
    SUMAC_FREE(kept);
}

static sumac_site chosen_site;

static void count_call(const struct sumac_block *block, sumac_site where, void *calls) {
    CHECK(block->size == 77 && where == chosen_site);
    ++*(int *)calls;
}

__attribute__((noinline)) static void sites_hooks_and_fills(void) {
    static int calls;
    chosen_site = sumac_capture_site(SUMAC_CALLER, "script.lua", 12);
    CHECK((chosen_site != SUMAC_NO_SITE) == TRACKING);
    CHECK(sumac_use_site(chosen_site) == SUMAC_NO_SITE);
    CHECK(sumac_add_hooks(count_call, count_call, &calls) == TRACKING);
    sumac_free(sumac_malloc(77));
    sumac_remove_hooks(count_call, count_call, &calls);
    sumac_free(sumac_malloc(78));
    CHECK(sumac_use_site(SUMAC_NO_SITE) == chosen_site && calls == IF_TRACKING(2));

    uint32_t words[8] = {0};
    sumac_fill(words, sizeof words / 2, SUMAC_FILL_NEW);
    sumac_fill(words + 4, sizeof words / 2, SUMAC_FILL_FREED);
    CHECK(words[3] == IF_TRACKING(SUMAC_FILL_NEW) && words[4] == IF_TRACKING(SUMAC_FILL_FREED));
}

/* Makes and frees a block, and returns the number that the next one will have. */
static uint64_t allocate(size_t size) {
    void *block = SUMAC_MALLOC(size);
    uint64_t number = sumac_block_info(block).number;
    SUMAC_FREE(block);
    return number + 1;
}

/* The test makes standard error the file "log". This checks the messages in it, and empties it. */
static void messages_breaks_and_files(void) {
    sumac_flag_current_allocs();
    void *leak = SUMAC_MALLOC(4321);
    sumac_print_block(leak);
    sumac_report_error("a game's error", &(struct sumac_labelled_site){"made at", chosen_site}, 1);
    int dumped = sumac_dump_unflagged_allocs("dump");
    int saved = sumac_write_snapshot("snapshot", SUMAC_SNAPSHOT_NO_SCAN | SUMAC_SNAPSHOT_CONTENTS);
    sumac_set_break_alloc(allocate(1)); /* with no debugger, a break only prints the block */
    char number[24];
    snprintf(number, sizeof number, "%llu", (unsigned long long)allocate(555));
    bool accepted = sumac_set_break(number, 1);
    allocate(666);

    CHECK(accepted == TRACKING);
    CHECK(dumped == (TRACKING ? 0 : -1) && saved == dumped);
    if (TRACKING) {
        CHECK(file_has(fopen("dump", "r"), "\t4321\t") && access("snapshot", R_OK) == 0);
        CHECK(file_has(fopen("log", "r"), "4321 bytes"));
        CHECK(file_has(fopen("log", "r"), "a game's error"));
        CHECK(file_has(fopen("log", "r"), "script.lua:12"));
        CHECK(file_has(fopen("log", "r"), "555 bytes") && file_has(fopen("log", "r"), "666 bytes"));
        CHECK(file_has(fopen("log", "r"), "1 bytes were expected"));
    }
    CHECK(ftruncate(STDERR_FILENO, 0) == 0);
    SUMAC_FREE(leak);
}

int main(void) {
    CHECK(sumac_is_tracking() == TRACKING);
    block_information();
    blocks_that_are_not_leaks();
    pools_and_resources();
    tags();
    sites_hooks_and_fills();
    messages_breaks_and_files();
    return 0;
}
