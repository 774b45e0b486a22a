#include "heap/backend/purge.h"

#include "heap/backend/age.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/page.h"
#include "heap/backend/prefault.h"
#include "os/map.h"

static void start_tree(struct purge_pass *pass, enum span_use kind) {
    pass->kind = kind;
    pass->granules = SIZE_MAX;
}

struct purge_pass purge_pass_start(struct arena *arena, bool by_age) {
    struct purge_pass pass = {.arena = arena, .by_age = by_age};
    start_tree(&pass, SPAN_DIRTY);
    if (by_age) STORE_RELAXED(arena->purge_due, false);
    return pass;
}

/* Returns the next piece of `span` that is due to be purged, as a busy span, or NULL. What remains
 * of the span is then shorter, and so is still ahead in the pass.
 *
 * A piece is at most a huge OS page, because no other thread can map or change a mapping while the
 * kernel purges. */
static struct span *take_piece(struct purge_pass *pass, struct span *span) {
    bool saw_young = false;
    struct region pages = region_inner(span_region(span), os_page_size()), old = {0};
    if (!span->page->reserved) old = age_find_old(pages, pass->by_age, HUGE_OS_PAGE, &saw_young);
    if (saw_young) STORE_RELAXED(pass->arena->purge_due, true);
    if (region_size(old))
        return arena_take_busy(pass->arena, (struct place){span, old.start},
                               region_size(old) / GRANULE);
    pass->address--;
    return NULL;
}

/* If prefaulted memory is a small part of its arena, only a timed pass purges it, and a trim leaves
 * it. A frame may be using that memory, and would wait while a trim split its huge OS page. */
static bool spares_prefaulted(const struct purge_pass *pass) {
    return !pass->by_age && prefault_is_small_part(pass->arena);
}

static struct span *next_span(struct purge_pass *pass) {
    struct span *span =
        free_spans_at_most(&pass->arena->free, pass->kind, pass->granules, pass->address);
    if (!span && pass->kind == SPAN_DIRTY && !spares_prefaulted(pass)) {
        start_tree(pass, SPAN_PREFAULTED);
        return next_span(pass);
    }
    if (span) pass->granules = span->granules;
    if (span) pass->address = (uintptr_t)span->start;
    return span;
}

/* The kernel may refuse, as under mlock. The piece is then not tried again until it has been
 * reused, or the game asks for a trim. */
static void purge_piece(struct purge_pass *pass, struct span *piece) {
    bool purged = huge_pages_purge(span_region(piece));
    if (purged) pass->purged += span_size(piece);
    arena_return(piece, purged ? SPAN_CLEAN : pass->kind, !purged);
}

bool purge_step(struct purge_pass *pass) {
    struct arena *arena = pass->arena;
    if (!arena_try_lock(arena, pass->waits)) {
        STORE_RELAXED(arena->purge_due, true);
        return false;
    }
    struct span *span = NULL, *piece = NULL;
    if (!arena_stock(arena))
        STORE_RELAXED(arena->purge_due, true);
    else
        for (int i = 0; i < SPANS_PER_STEP && !piece && (span = next_span(pass)); i++)
            piece = take_piece(pass, span);
    arena_unlock(arena);
    if (piece) purge_piece(pass, piece);
    return span;
}

static void forget_refusals(struct arena *arena) {
    for (enum span_use kind = SPAN_PREFAULTED; arena->has_kept && kind <= SPAN_DIRTY; kind++) {
        struct tree_node *node = tree_ceiling(&arena->free.trees[kind], 0, 0);
        for (; node; node = tree_next(node))
            arena_note_freed(arena, span_region(CONTAINER_OF(node, struct span, node)));
    }
    arena->has_kept = false;
}

bool purge_everything(struct arena *arena) {
    if (!arena_try_lock(arena, true)) return false;
    forget_refusals(arena);
    arena_unlock(arena);

    bool purged = false;
    /* A free on another thread can merge a span into one that the first round has left behind. */
    for (int round = 0; round < 2 && purged == (round > 0); round++) {
        struct purge_pass pass = purge_pass_start(arena, false);
        pass.waits = true;
        while (purge_step(&pass)) continue;
        purged |= pass.purged > 0;
    }
    return pages_unmap_free(arena, false, true) || purged;
}

void purge_at_least(struct arena *first, size_t bytes) {
    struct arena *arena = first;
    do {
        struct purge_pass pass = purge_pass_start(arena, false);
        while (pass.purged < bytes && LOAD_RELAXED(arena->purge_due) && purge_step(&pass)) continue;
        bytes -= min_size(bytes, pass.purged);
        arena = arena_after(arena);
    } while (bytes && arena != first);
}
