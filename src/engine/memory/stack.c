#include "stack.h"

#include "checks.h"
#include "cursor.h"
#include "heap.h"
#include "thread.h"

#include <string.h>

enum { FIRST_LEDGER_CAPACITY = 64 };

__thread struct sumac_cursor sumac_stack_cursor = CURSOR_CLOSED;

struct ledger_entry {
    void *block; /* NULL once it was freed out of order; never so for the newest entry */
    size_t size;
    size_t height; /* of the stack under it */
    sumac_site site;
};

static bool unchecked_holds(const void *block, size_t size) {
    return pile_holds(&thread_if_any()->stack, block, size);
}

static bool unchecked_free(void *block, size_t size) {
    return pile_free(&thread_if_any()->stack, block, size);
}

static bool unchecked_resize(void *block, size_t size, size_t new_size) {
    return pile_resize(&thread_if_any()->stack, block, size, new_size);
}

static const struct scratch_kind stack_kind = {"stack", true, unchecked_holds, unchecked_free,
                                               unchecked_resize};

static bool is_ledgered(const struct thread *thread) {
    return thread->stack.cursor == &thread->ledgered_cursor;
}

static sumac_allocator *replacement_of(const struct thread *thread) {
    return thread->slots[SUMAC_SLOT_STACK];
}

static struct ledger_entry *newest(const struct ledger *ledger) {
    return ledger->count ? &ledger->entries[ledger->count - 1] : NULL;
}

static struct ledger_entry *find(const struct ledger *ledger, const void *block) {
    for (size_t i = ledger->count; i--;)
        if (ledger->entries[i].block == block) return &ledger->entries[i];
    return NULL;
}

static size_t ledger_height(const struct ledger *ledger) {
    const struct ledger_entry *entry = newest(ledger);
    return entry ? entry->height + sumac_cursor_step(entry->size) : 0;
}

static size_t height(struct thread *thread) {
    return is_ledgered(thread) ? ledger_height(&thread->ledger) : pile_height(&thread->stack);
}

static bool make_room(struct ledger *ledger) {
    if (ledger->count < ledger->capacity) return true;
    size_t capacity = larger(FIRST_LEDGER_CAPACITY, 2 * ledger->capacity);
    struct ledger_entry *entries = internal_alloc(capacity * sizeof *entries);
    if (!entries || capacity <= ledger->capacity) { /* the low-memory callback may have grown it */
        internal_free(entries);
        return ledger->count < ledger->capacity;
    }
    if (ledger->count) memcpy(entries, ledger->entries, ledger->count * sizeof *entries);
    internal_free(ledger->entries);
    ledger->entries = entries;
    ledger->capacity = capacity;
    return true;
}

static void give_back(struct thread *thread, void *block, size_t size, const void *caller) {
    if (replacement_of(thread))
        sumac_block_free(replacement_of(thread), block, size);
    else
        checks_free(&stack_kind, block, size, caller);
}

static void *ledgered_alloc(struct thread *thread, size_t size, const void *caller) {
    struct ledger *ledger = &thread->ledger;
    sumac_allocator *replacement = replacement_of(thread);
    void *block =
        replacement ? sumac_block_alloc(replacement, size) : pile_alloc(&thread->stack, size);
    if (!block) return NULL;
    if (!make_room(ledger)) {
        give_back(thread, block, size, caller);
        return NULL;
    }
    struct ledger_entry entry = {block, size, ledger_height(ledger),
                                 sumac_capture_site(caller, NULL, 0)};
    ledger->entries[ledger->count++] = entry;
    return replacement ? block : checks_born(block, size, caller);
}

static void strike(struct thread *thread, struct ledger_entry *entry, const void *caller) {
    struct ledger *ledger = &thread->ledger;
    void *block = entry->block;
    entry->block = NULL;
    while (ledger->count && !newest(ledger)->block) ledger->count--;
    give_back(thread, block, entry->size, caller);
}

/* The entry of a block that the game frees or resizes, or NULL. Reports all that is wrong. */
static struct ledger_entry *vet(struct ledger *ledger, void *block, size_t size,
                                const void *caller) {
    struct ledger_entry *entry = find(ledger, block);
    if (!entry) {
        checks_report_stray(&stack_kind, block, caller);
        return NULL;
    }
    if (entry->size != size)
        checks_report_size("stack", block, entry->size, size, entry->site, caller);
    if (entry != newest(ledger) && checks_tracking())
        checks_report(caller, entry->site, newest(ledger)->site,
                      "out of order: stack block %p of %zu bytes is not the newest; free in "
                      "reverse order, or use the temp slot",
                      block, entry->size);
    return entry;
}

static void *slow_alloc(size_t size, const void *caller) {
    struct thread *thread = size <= LARGEST_SIZE ? thread_get() : NULL;
    if (!thread) return NULL;
    if (is_ledgered(thread)) return ledgered_alloc(thread, nonzero(size), caller);
    return pile_alloc(&thread->stack, nonzero(size));
}

static void slow_free(void *block, size_t size, const void *caller) {
    if (!block) return;
    struct thread *thread = thread_if_any();
    size = smaller(nonzero(size), LARGEST_SIZE);
    if (thread && is_ledgered(thread)) {
        struct ledger_entry *entry = vet(&thread->ledger, block, size, caller);
        if (entry) strike(thread, entry, caller);
    } else if (!thread || !pile_free(&thread->stack, block, size)) {
        checks_report_stray(&stack_kind, block, caller);
    }
}

void *sumac_stack_alloc_slow(size_t size) {
    return slow_alloc(size, SUMAC_CALLER);
}

void sumac_stack_free_slow(void *block, size_t size) {
    slow_free(block, size, SUMAC_CALLER);
}

/* A mark is a height, and the address of a thread-local variable to tell whose it is. */
sumac_mark sumac_stack_mark(void) {
    struct thread *thread = thread_if_any();
    return (sumac_mark){{thread ? height(thread) : 0, (uintptr_t)&sumac_stack_cursor}};
}

static void ledgered_release(struct thread *thread, size_t to, const void *caller) {
    struct ledger *ledger = &thread->ledger;
    while (ledger->count && newest(ledger)->height >= to) strike(thread, newest(ledger), caller);
    if (ledger_height(ledger) != to && checks_tracking())
        checks_report(caller, SUMAC_NO_SITE, ledger->count ? newest(ledger)->site : SUMAC_NO_SITE,
                      "stale mark: a stack block from before it was freed, resized or released; "
                      "release marks in reverse order, and leave older blocks alone until then");
}

void sumac_stack_release(sumac_mark mark) {
    struct thread *thread = thread_if_any();
    if (mark.opaque[1] != (uintptr_t)&sumac_stack_cursor)
        checks_report(SUMAC_CALLER, SUMAC_NO_SITE, SUMAC_NO_SITE,
                      "wrong thread: this stack mark is another thread's; release it there");
    else if (thread && is_ledgered(thread))
        ledgered_release(thread, mark.opaque[0], SUMAC_CALLER);
    else if (thread)
        pile_cut_back(&thread->stack, mark.opaque[0]);
}

bool stack_route(struct thread *thread, sumac_allocator *replacement) {
    if (thread->ledger.count || pile_height(&thread->stack)) return false;
    pile_collect(&thread->stack); /* which closes the cursor */
    thread->slots[SUMAC_SLOT_STACK] = replacement;
    bool ledgered = replacement || checks_on();
    thread->stack.cursor = ledgered ? &thread->ledgered_cursor : &sumac_stack_cursor;
    return true;
}

void stack_destroy(struct thread *thread) {
    ledgered_release(thread, 0, NULL);
    internal_free(thread->ledger.entries);
    checks_forget(thread->stack.chunks);
    pile_destroy(&thread->stack);
}

/* Sumac's own stack allocator. A replacement may be built on it, so while there is one, these go
 * straight to the pile: the ledger has the replacement's blocks. */

static bool uses_ledger(const struct thread *thread) {
    return is_ledgered(thread) && !replacement_of(thread);
}

static void *own_alloc(size_t size, const void *caller) {
    if (!replacement_of(thread_peek())) return slow_alloc(size, caller);
    return checks_born(pile_alloc(&thread_if_any()->stack, size), size, caller);
}

static void own_free(void *block, size_t size, const void *caller) {
    if (replacement_of(thread_peek()))
        checks_free(&stack_kind, block, size, caller);
    else
        slow_free(block, size, caller);
}

static void *stack_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block;
    if (sumac_cursor_bump(&sumac_stack_cursor, size, &block)) return block;
    return own_alloc(size, SUMAC_CALLER);
}

static void stack_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (!sumac_cursor_pop(&sumac_stack_cursor, block, size)) own_free(block, size, SUMAC_CALLER);
}

static bool stack_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    struct thread *thread = thread_if_any();
    if (!thread) return false;
    if (!is_ledgered(thread)) return unchecked_resize(block, size, new_size);
    if (!uses_ledger(thread))
        return checks_resize(&stack_kind, block, size, new_size, SUMAC_CALLER);
    struct ledger_entry *entry = newest(&thread->ledger);
    if (!entry || entry->block != block || entry->size != size) return false; /* move reports it */
    entry->size = new_size; /* first, for a budget callback may use the stack */
    if (checks_resize(&stack_kind, block, size, new_size, SUMAC_CALLER)) return true;
    entry->size = size;
    return false;
}

/* The newest block may have to move to a new chunk, and is then not freed out of order. */
static void *stack_move(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    bool ledgered = uses_ledger(thread_peek());
    if (ledgered) {
        const struct ledger_entry *entry = vet(&thread_if_any()->ledger, block, size, SUMAC_CALLER);
        if (!entry) return NULL;
        size = entry->size;
    }
    void *moved = own_alloc(new_size, SUMAC_CALLER);
    if (!moved) return NULL;
    memcpy(moved, block, smaller(size, new_size));
    if (ledgered)
        strike(thread_if_any(), find(&thread_peek()->ledger, block), SUMAC_CALLER);
    else
        own_free(block, size, SUMAC_CALLER);
    return moved;
}

static void stack_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    struct thread *thread = thread_if_any();
    pile_get_stats(thread ? &thread->stack : &(struct pile){0}, stats);
}

static const struct sumac_allocator_ops stack_ops = {
    .struct_size = sizeof stack_ops,
    .alloc = stack_alloc,
    .free = stack_free,
    .capacity = checks_bump_capacity,
    .resize = stack_resize,
    .move = stack_move,
    .get_stats = stack_stats,
};
sumac_allocator stack_allocator = {&stack_ops};
