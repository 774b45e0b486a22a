/* The assertions of both tiers are on in test builds, and stop the heap at a broken invariant. */
#include "fixture.h"
#include "heap/backend/arena.h"
#include "kit/death.h"

#include <signal.h>
#include <string.h>

static void require_assertion(void (*damage)(void), const char *reason) {
    start("");
    struct death death = death_of(damage);
    cr_assert_eq(death.signal, SIGABRT);
    cr_assert(strstr(death.said, "internal error at") && strstr(death.said, reason), "%s",
              death.said);
}

static void change_an_arena_without_its_lock(void) {
    struct span *span = free_span_after(address_map_span(used_block(MB)));
    arena_take_busy(span->page->arena, (struct place){span, span->start}, 1);
}

static void miscount_a_slab(void) {
    address_map_span(used_block(64))->available++;
    heap_collect_thread();
}

Test(assertions, a_cheap_one_sees_a_missing_lock) {
    require_assertion(change_an_arena_without_its_lock, "the span's arena is locked");
}

Test(assertions, a_costly_one_sees_a_wrong_count) {
    require_assertion(miscount_a_slab, "a slab counts its free blocks");
}
