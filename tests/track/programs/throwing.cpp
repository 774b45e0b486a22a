// Callbacks that throw, or whose thread is cancelled, leave the tracker as it was.
#include "scenario.h"

#include <pthread.h>
#include <sumac/sumac.h>

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks): leaks are
// counted
namespace {

template <typename Action>
void require_throw(Action action) {
    try {
        action();
    } catch (int) {
        return;
    }
    REQUIRE(!"it threw");
}

void require_leaks_are_counted() {
    sumac_flag_current_allocs();
    for (int i = 0; i < 100; i++) REQUIRE(malloc(32));
    REQUIRE(sumac_count_unflagged_allocs() == 100);
    REQUIRE(sumac_use_site(SUMAC_NO_SITE) == SUMAC_NO_SITE);
}

void throw_at_12345(const sumac_block *block, sumac_site, void *) {
    if (block->size == 12345) throw 1;
}

void hook() {
    REQUIRE(sumac_add_hooks(throw_at_12345, nullptr, nullptr));
    require_throw([] { REQUIRE(new char[12345]); });
    require_leaks_are_counted();
}

void hook_under_a_macro() {
    REQUIRE(sumac_add_hooks(throw_at_12345, nullptr, nullptr));
    require_throw([] { sumac_malloc_at(12345, "level.cpp", 7); });
    require_leaks_are_counted();
}

void budget() {
    sumac_tag audio = sumac_tag_named("audio");
    sumac_set_tag_budget(
        audio, 1000, [](sumac_tag, uint64_t, uint64_t, void *) { throw 1; }, nullptr);
    sumac_set_tag(audio);
    require_throw([] { REQUIRE(new char[2000]); });
    REQUIRE(sumac_set_tag(0) == audio);
}

void low_memory() {
    sumac_set_low_memory_callback([](size_t, void *) -> bool { throw 1; }, nullptr);
    for (int i = 0; i < 2; i++) require_throw([] { sumac_malloc(size_t{1} << 30); });
}

// A visit holds back every freed block until it ends.
void require_quarantine_drains() {
    for (int i = 0; i < 300; i++) free(malloc(1 << 20));
    sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    REQUIRE(stats.in_spans < 100 << 20);
}

void visitor() {
    REQUIRE(malloc(1));
    require_throw([] {
        sumac_visit_live_allocs([](const sumac_block *, void *) -> bool { throw 1; }, nullptr);
    });
    require_quarantine_drains();
}

void visitor_ends_its_thread() {
    pthread_t thread;
    REQUIRE(malloc(1));
    auto visit = [](void *) -> void * {
        sumac_visit_live_allocs([](const sumac_block *, void *) -> bool { pthread_exit(nullptr); },
                                nullptr);
        abort();
    };
    REQUIRE(pthread_create(&thread, nullptr, visit, nullptr) == 0 &&
            pthread_join(thread, nullptr) == 0);
    require_quarantine_drains();
}

} // namespace
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks)

int main(int argc, char **argv) {
    static const scenario scenarios[] = {SCENARIO(hook),
                                         SCENARIO(hook_under_a_macro),
                                         SCENARIO(budget),
                                         SCENARIO(low_memory),
                                         SCENARIO(visitor),
                                         SCENARIO(visitor_ends_its_thread),
                                         {}};
    return run_scenario(scenarios, argc, argv);
}
