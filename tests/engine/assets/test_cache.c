#include "support.h"

static void set_up(void) {
    open_cache(0);
}

TestSuite(assets, .init = set_up);
TestSuite(bundles, .init = set_up);
TestSuite(scenes, .init = set_up);

Test(assets, requests_share_one_instance_until_the_frame_after_the_last_release) {
    sumac_asset first = LOAD("a"), second = LOAD("a");
    cr_assert_eq(first.serial, second.serial);
    cr_assert_str_eq(sumac_asset_data(cache, first), "a");
    RELEASE(first);
    sumac_end_frame(0);
    RELEASE(second);
    EXPECT_EVENTS("+a");
    sumac_end_frame(0);
    EXPECT_EVENTS("-a");
}

Test(assets, one_taken_again_before_the_frame_ends_is_not_reloaded) {
    RELEASE(LOAD("a"));
    sumac_asset again = LOAD("a");
    RELEASE(again);
    cr_assert(sumac_asset_retain(cache, again));
    sumac_end_frame(0);
    EXPECT_EVENTS("+a");
}

Test(assets, dependencies_load_first_unload_last_and_stay_while_shared) {
    NEEDS("level", "model", "level", "wood", "model", "wood", "model", "iron");
    sumac_asset level = LOAD("level"), iron = LOAD("iron");
    EXPECT_EVENTS("+wood +iron +model +level");
    RELEASE(level);
    sumac_end_frame(0);
    EXPECT_EVENTS("-level -model -wood");
    cr_assert_eq(STATUS(iron), SUMAC_ASSET_READY);
}

Test(assets, a_cycle_loads_and_is_freed_once_nothing_else_holds_it) {
    NEEDS("a", "b", "b", "c", "c", "a", "c", "c", "user", "b");
    sumac_asset a = LOAD("a"), user = LOAD("user");
    EXPECT_EVENTS("+c +b +a +user");
    RELEASE(a);
    sumac_end_frame(0);
    EXPECT_EVENTS("");
    RELEASE(user);
    sumac_end_frame(0);
    EXPECT_EVENTS("-user -b -c -a");
}

Test(assets, a_handle_to_a_forced_asset_reads_as_gone_even_when_its_slot_is_reused) {
    NEEDS("level", "model", "model", "wood");
    sumac_asset level = LOAD("level"), model = LOAD("model");
    *events = '\0';
    cr_assert_eq(sumac_asset_force_release(cache, model), 1);
    EXPECT_EVENTS("-model");
    sumac_asset other = LOAD("other");
    cr_assert_eq(other.slot, model.slot);
    cr_assert(STATUS(model) == SUMAC_ASSET_GONE && !sumac_asset_data(cache, model));
    cr_assert(!sumac_asset_retain(cache, model) && !sumac_asset_force_release(cache, model));
    RELEASE(model);
    sumac_end_frame(0);
    EXPECT_EVENTS("+other -wood");
    cr_assert_eq(STATUS(level), SUMAC_ASSET_READY);
}

Test(assets, a_handle_is_gone_in_another_cache) {
    sumac_asset foreign = LOAD("a");
    open_cache(0);
    cr_assert_eq(LOAD("a").slot, foreign.slot);
    cr_assert_eq(STATUS(foreign), SUMAC_ASSET_GONE);
}

Test(assets, a_failed_read_gives_its_error_releases_what_it_took_and_is_tried_again) {
    NEEDS("level", "wood", "level", "model", "model", "unreadable");
    sumac_asset level = LOAD("level");
    cr_assert(STATUS(level) == SUMAC_ASSET_FAILED && !sumac_asset_data(cache, level));
    cr_assert_str_eq(sumac_asset_error(cache, level), "needs unreadable: no such file in 2 places");
    sumac_end_frame(0);
    EXPECT_EVENTS("-unreadable -model -level -wood");
    cr_assert_eq(COUNT(), 1);
    needs = NULL;
    cr_assert_eq(STATUS(LOAD("level")), SUMAC_ASSET_READY);
    cr_assert_eq(STATUS(level), SUMAC_ASSET_FAILED);
}

Test(assets, a_failure_takes_down_the_finished_members_of_its_cycle) {
    NEEDS("unfinishable", "b", "b", "unfinishable");
    sumac_asset b = sumac_asset_load_async(cache, NULL, "b", NULL, NULL);
    cr_assert_eq(STATUS(LOAD("unfinishable")), SUMAC_ASSET_FAILED);
    EXPECT_EVENTS("+b +unfinishable -unfinishable -b");
    cr_assert_str_eq(sumac_asset_error(cache, b), "needs unfinishable: the GPU refused it");
}

static void read_other(sumac_load *load, void *context) {
    sumac_load_set_data(load, context);
}

Test(assets, the_longest_suffix_chooses_the_loader) {
    cache = sumac_assets_create(0);
    struct sumac_loader gz = {.read = read_other, .context = "gz"}, tar = gz;
    tar.context = "tar";
    cr_assert(sumac_assets_add_loader(cache, ".tar.gz", &tar, sizeof tar));
    cr_assert(sumac_assets_add_loader(cache, ".gz", &gz, sizeof gz));
    cr_assert(!sumac_assets_add_loader(cache, ".gz", &gz, sizeof gz));
    cr_assert_str_eq(sumac_asset_data(cache, LOAD("a.tar.gz")), "tar");
    cr_assert_str_eq(sumac_asset_data(cache, LOAD("a.gz")), "gz");
    cr_assert(strstr(sumac_asset_error(cache, LOAD("z")), "no loader"));
}

static void require_while_finishing(sumac_load *load) {
    if (strcmp(sumac_load_key(load), "font") != 0) return;
    sumac_asset page = sumac_load_dependency(load, sumac_load_require(load, NULL, "page"));
    cr_assert_str_eq(sumac_asset_data(cache, page), "page");
    cr_assert_str_eq(sumac_asset_data(cache, sumac_load_dependency(load, 0)), "metrics");
}

Test(assets, finish_can_require_more_and_use_it_at_once) {
    NEEDS("font", "metrics", "page", "font");
    on_finish = require_while_finishing;
    RELEASE(LOAD("font"));
    EXPECT_EVENTS("+metrics +font +page");
    sumac_end_frame(0);
    cr_assert_eq(COUNT(), 0);
}

static void release_everything(sumac_load *load) {
    (void)load;
    sumac_end_frame(0);
    sumac_assets_release_all(cache);
}

Test(assets, finish_may_end_a_frame_and_release_its_own_asset) {
    NEEDS("a", "b");
    on_finish = release_everything;
    cr_assert_eq(STATUS(LOAD("a")), SUMAC_ASSET_GONE);
    EXPECT_EVENTS("+b -a -b");
}

static sumac_asset companion;

static void load_and_release_while_unloading(const char *key) {
    if (strcmp(key, "a") != 0) return;
    RELEASE(companion);
    companion = LOAD("b");
}

Test(assets, unload_may_release_and_load_even_what_is_going_with_it) {
    NEEDS("a", "b");
    on_unload = load_and_release_while_unloading;
    companion = LOAD("companion");
    RELEASE(LOAD("a"));
    *events = '\0';
    sumac_end_frame(0);
    EXPECT_EVENTS("-a +b -b");
    sumac_end_frame(0);
    EXPECT_EVENTS("-companion");
    cr_assert_str_eq(sumac_asset_data(cache, companion), "b");
}

Test(assets, release_unused_is_immediate_and_release_all_spares_nothing) {
    NEEDS("persistent", "its");
    LOAD("taken");
    RELEASE(LOAD("unused"));
    sumac_asset persistent = LOAD("persistent");
    sumac_asset_set_persistent(cache, persistent, true);
    RELEASE(persistent);
    *events = '\0';
    cr_assert_eq(sumac_assets_release_unused(cache), 1);
    EXPECT_EVENTS("-unused");
    cr_assert_eq(sumac_assets_release_all(cache), 3);
    EXPECT_EVENTS("-persistent -its -taken");
}

Test(assets, why_gives_the_shortest_chain_and_its_reason) {
    NEEDS("level", "model", "model", "skin", "skin", "wood\033", "level", "skin");
    sumac_asset level = LOAD("level"), wood = FIND("wood\033"), chain[2];
    size_t length = 2;
    cr_assert_eq(sumac_asset_why(cache, wood, chain, &length), SUMAC_ASSET_TAKEN);
    cr_assert(length == 3 && chain[0].serial == wood.serial);
    cr_assert_str_eq(sumac_asset_key(cache, chain[1]), "skin");
    EXPECT_PRINTED(sumac_asset_print_why(cache, wood, stream),
                   "wood\\x1b <- skin <- level: taken by the game 1 time\n");
    RELEASE(level);
    cr_assert_eq(sumac_asset_why(cache, wood, NULL, NULL), SUMAC_ASSET_UNUSED);
    sumac_asset_set_persistent(cache, level, true);
    cr_assert_eq(sumac_asset_why(cache, wood, NULL, NULL), SUMAC_ASSET_PERSISTENT);
    sumac_asset_set_persistent(cache, level, false);
    sumac_end_frame(0);
    cr_assert_eq(sumac_asset_why(cache, wood, NULL, NULL), SUMAC_ASSET_NOT_LOADED);
}

static void log_location(sumac_load *load) {
    log_event("@", sumac_load_location(load));
}

Test(bundles, keep_equal_keys_apart_and_give_loaders_their_location) {
    NEEDS("level", "tiles", "level", "cave/tiles");
    on_finish = log_location;
    cr_assert(sumac_bundle_add(cache, "wood", "w") && sumac_bundle_add(cache, "cave", "c"));
    sumac_asset level = sumac_asset_load(cache, "wood", "level");
    EXPECT_EVENTS("+tiles @w +tiles @c +level @w");
    cr_assert_str_eq(sumac_asset_bundle(cache, level), "wood");
    cr_assert(strstr(sumac_asset_error(cache, sumac_asset_load(cache, "sea", "x")), "no bundle"));
}

Test(bundles, removing_one_leaves_its_assets_and_releasing_leaves_the_bundle) {
    sumac_bundle_add(cache, "dlc", "");
    sumac_asset hat = sumac_asset_load(cache, "dlc", "hat");
    sumac_bundle_remove(cache, "dlc");
    sumac_asset refused = sumac_asset_load(cache, "dlc", "hat");
    cr_assert(STATUS(refused) == SUMAC_ASSET_FAILED && STATUS(hat) == SUMAC_ASSET_READY);
    RELEASE(refused);
    sumac_end_frame(0);
    sumac_bundle_add(cache, "dlc", "");
    cr_assert_eq(sumac_asset_load(cache, "dlc", "hat").serial, hat.serial);
    cr_assert_eq(sumac_bundle_release_all(cache, "dlc"), 1);
    cr_assert_eq(STATUS(sumac_asset_load(cache, "dlc", "hat")), SUMAC_ASSET_READY);
    sumac_bundle_remove(cache, "dlc");
    cr_assert_eq(sumac_bundle_release_all(cache, "dlc"), 1);
    EXPECT_EVENTS("+hat -hat +hat -hat");
}

Test(bundles, release_unused_leaves_other_bundles_their_frame) {
    sumac_bundle_add(cache, "dlc", "");
    sumac_asset_load(cache, "dlc", "taken");
    RELEASE(sumac_asset_load(cache, "dlc", "hat"));
    RELEASE(LOAD("other"));
    *events = '\0';
    cr_assert_eq(sumac_bundle_release_unused(cache, "dlc"), 1);
    EXPECT_EVENTS("-hat");
    sumac_end_frame(0);
    EXPECT_EVENTS("-other");
}

static bool enter(const char *key, bool auto_release) {
    sumac_asset scene = LOAD(key);
    bool entered = sumac_scene_switch(cache, scene, auto_release);
    RELEASE(scene);
    sumac_end_frame(0);
    return entered;
}

Test(scenes, a_switch_frees_only_what_the_old_one_alone_used_and_reloads_nothing) {
    NEEDS("one", "hero", "one", "grass", "one", "music", "two", "hero", "two", "rock");
    cr_assert(enter("one", true));
    sumac_asset_set_persistent(cache, FIND("music"), true);
    sumac_asset pickup = LOAD("pickup");
    cr_assert(sumac_asset_add_dependency(cache, sumac_scene_current(cache), pickup));
    RELEASE(pickup);
    sumac_end_frame(0);
    EXPECT_EVENTS("+hero +grass +music +one +pickup");
    cr_assert(enter("two", true) && enter("two", true));
    EXPECT_EVENTS("+rock +two -one -pickup -grass");
    EXPECT_PRINTED(sumac_asset_print_why(cache, FIND("hero"), stream),
                   "hero <- two: the current scene\n");
    cr_assert(sumac_scene_switch(cache, (sumac_asset){0}, true));
    sumac_end_frame(0);
    EXPECT_EVENTS("-two -rock -hero");
}

Test(scenes, without_auto_release_the_old_one_stays_until_release_unused) {
    NEEDS("one", "grass");
    cr_assert(enter("one", false) && enter("two", true));
    cr_assert_eq(sumac_asset_why(cache, FIND("grass"), NULL, NULL), SUMAC_ASSET_OLD_SCENE);
    cr_assert_eq(sumac_assets_release_unused(cache), 2);
    EXPECT_EVENTS("+grass +one +two -one -grass");
}

Test(scenes, one_that_fails_leaves_the_old_one_in_place) {
    cr_assert(enter("one", true) && !enter("unreadable", true));
    cr_assert_str_eq(sumac_asset_key(cache, sumac_scene_current(cache)), "one");
    cr_assert_eq(COUNT(), 1);
}

static size_t chain_length, chain_loaded;

/* Each link needs the next, and the last needs the first. */
static void read_link(sumac_load *load, void *context) {
    char next[32];
    snprintf(next, sizeof next, "%zu",
             (strtoul(sumac_load_key(load), NULL, 10) + 1) % chain_length);
    sumac_load_require(load, NULL, next);
    sumac_load_set_data(load, context);
    chain_loaded++;
}

static void unload_link(void *data, void *context) {
    (void)data, (void)context;
    chain_loaded--;
}

static void *load_a_chain(void *unused) {
    struct sumac_loader links = {.read = read_link, .unload = unload_link, .context = "data"};
    cache = sumac_assets_create(0);
    sumac_assets_add_loader(cache, "", &links, sizeof links);
    sumac_asset head = LOAD("1");
    size_t length = 0;
    sumac_asset chain[1];
    sumac_asset_why(cache, FIND("0"), chain, &length);
    REQUIRE(chain_loaded == chain_length && length == chain_length);
    RELEASE(head);
    sumac_assets_update(cache);
    REQUIRE(!chain_loaded && !COUNT());
    sumac_assets_destroy(cache);
    return unused;
}

Test(assets, a_cycle_a_million_deep_needs_no_recursion) {
    chain_length = a_million();
    on_a_small_stack(load_a_chain);
}
