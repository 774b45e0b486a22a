#include "heap/backend/purge.h"

#include "heap/backend/age.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/page.h"
#include "heap/backend/prefault.h"
#include "os/clock.h"
#include "os/map.h"

/* While the kernel purges, other threads cannot map or change a mapping. This takes it 0.2 ms. */
#define PIECE HUGE_OS_PAGE

enum { SPANS_PER_STEP = 32 };

/* Holes are purged at this rate at most, so faulting them all in again takes a few percent of a
 * processor. What has not been spent is saved up for a while, for the next level to load. */
#define HOLE_BYTES_PER_MS (128 * KB)
enum { MOST_SAVED_MS = 4000 };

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

/* The next piece of a span that is due, as a busy span, or NULL. What remains of the span is then
 * shorter, and so is still ahead in the pass. */
static struct span *take_piece(struct purge_pass *pass, struct span *span, unsigned ticks) {
    bool saw_young = false;
    struct region old = age_find_old(span_region(span), ticks, PIECE, &saw_young);
    if (saw_young) STORE_RELAXED(pass->arena->purge_due, true);
    if (!region_size(old)) {
        pass->address--;
        return NULL;
    }
    /* An OS page may be longer than a granule. The rest waits until a neighbour is freed. */
    struct region piece = region_inner(old, max_size(os_page_size(), GRANULE));
    if (region_size(piece))
        return arena_take_busy(pass->arena, (struct place){span, piece.start},
                               region_size(piece) / GRANULE);
    age_set(old, STAMP_KEPT);
    pass->arena->has_kept = true;
    return NULL;
}

static struct span *next_span(struct purge_pass *pass) {
    struct span *span =
        free_spans_at_most(&pass->arena->free, pass->kind, pass->granules, pass->address);
    if (!span && pass->kind == SPAN_DIRTY && !pass->spares_prefaulted) {
        start_tree(pass, SPAN_PREFAULTED);
        return next_span(pass);
    }
    if (span) pass->granules = span->granules;
    if (span) pass->address = (uintptr_t)span->start;
    return span;
}

/* A refusal is not tried again until the memory has been used, or the game asks for a trim. */
static void purge_piece(struct purge_pass *pass, struct span *piece) {
    size_t size = span_size(piece);
    if (huge_pages_purge(span_region(piece))) {
        arena_return(piece, SPAN_CLEAN, 0);
        pass->purged += size;
        if (pass->by_age && pass->kind == SPAN_DIRTY) age_note_purge(size);
        return;
    }
    arena_return(piece, pass->kind, STAMP_KEPT);
    arena_lock(pass->arena);
    pass->arena->has_kept = true;
    arena_unlock(pass->arena);
}

bool purge_step(struct purge_pass *pass) {
    struct arena *arena = pass->arena;
    unsigned ticks = pass->by_age ? age_wait_ticks() : 0;
    if (!pass->by_age) {
        arena_lock(arena);
    } else if (!arena_lock_briefly(arena)) {
        STORE_RELAXED(arena->purge_due, true);
        return false;
    }
    struct span *span = NULL, *piece = NULL;
    if (!arena_stock(arena))
        STORE_RELAXED(arena->purge_due, true);
    else
        for (int i = 0; i < SPANS_PER_STEP && !piece && (span = next_span(pass)); i++)
            piece = take_piece(pass, span, ticks);
    arena_unlock(arena);
    if (piece) purge_piece(pass, piece);
    return span;
}

static void forget_refusals(struct arena *arena) {
    for (enum span_use kind = SPAN_PREFAULTED; arena->has_kept && kind <= SPAN_DIRTY; kind++) {
        struct tree_node *node = tree_ceiling(&arena->free.trees[kind], 0, 0);
        for (; node; node = tree_next(node)) {
            struct span *span = CONTAINER_OF(node, struct span, node);
            if (!span->page->reserved) age_set(span_region(span), age_stamp_now());
        }
    }
    arena->has_kept = false;
}

bool purge_everything(struct arena *arena, bool own) {
    arena_lock(arena);
    forget_refusals(arena);
    bool spares_prefaulted = !own && prefault_is_spared_by_trims(arena);
    arena_unlock(arena);

    bool purged = false;
    /* A free on another thread can merge a span into one that the first pass has left behind. */
    for (int round = 0; round < 2 && purged == (round > 0); round++) {
        struct purge_pass pass = purge_pass_start(arena, false);
        pass.spares_prefaulted = spares_prefaulted;
        while (purge_step(&pass)) continue;
        purged |= pass.purged > 0;
    }
    return pages_unmap_free(arena, false) || purged;
}

void purge_at_least(size_t bytes) {
    EACH_ARENA(arena) {
        struct purge_pass pass = purge_pass_start(arena, false);
        while (pass.purged < bytes && purge_step(&pass)) continue;
        bytes -= min_size(bytes, pass.purged);
    }
}

/* Whether it purged a piece. */
static bool purge_shortest_in(struct purge_pass *pass) {
    struct arena *arena = pass->arena;
    if (!LOAD_RELAXED(arena->dirty) || !arena_lock_briefly(arena)) return false;
    struct span *span =
        arena_stock(arena) ? free_spans_best_fit(&arena->free, SPAN_DIRTY, 1, GRANULE).first : NULL;
    struct span *piece = span ? take_piece(pass, span, 0) : NULL;
    arena_unlock(arena);
    if (piece) purge_piece(pass, piece);
    return piece;
}

void purge_holes(struct arena *arena, size_t bytes) {
    static _Atomic uint64_t paid_until_ms; /* an estimate, which orders nothing */
    uint64_t now = os_coarse_now_ms(), since = LOAD_RELAXED(paid_until_ms) ?: now;
    if (since + MOST_SAVED_MS < now) since = now - MOST_SAVED_MS;
    if (since < now) bytes = min_size(bytes, (size_t)(now - since) * HOLE_BYTES_PER_MS);
    struct purge_pass pass = purge_pass_start(arena, false);
    while (since < now && pass.purged < bytes && purge_shortest_in(&pass)) continue;
    STORE_RELAXED(paid_until_ms, since + (pass.purged + HOLE_BYTES_PER_MS - 1) / HOLE_BYTES_PER_MS);
}
