#include "track/checks/guard_pages.h"

#include "config/options.h"
#include "config/selector.h"
#include "heap/heap.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/private_map.h"
#include "os/signals/delivery.h"
#include "os/signals/marks.h"
#include "track/core/intern.h"
#include "track/core/sample.h"
#include "track/core/site.h"
#include "track/errors/error.h"

/* 1 sample in GUARDED_SHARE gets a guard page, if it is no larger than LARGEST_GUARDED_SAMPLE and
 * fewer than sample_guards live samples have one. Each guard page costs 3 system calls, so a much
 * smaller GUARDED_SHARE would slow a shipped game. */
enum { GUARDED_SHARE = 8, LARGEST_GUARDED_SAMPLE = 32 * KB };

READ_MOSTLY const struct guard_selector *_Atomic guard_pages_selector;

static size_t most_guard_pages;         /* set before any block can want one */
static _Atomic size_t guard_page_count; /* relaxed: it publishes nothing */

/* The sampled blocks with guard pages that were freed last: a ring of sample_guards slots. Each
 * exchange of a slot pairs with the one before it. The counts are relaxed. */
static struct header *_Atomic *retired;
static _Atomic size_t retired_count, live_samples;

static bool explain_access(const char *address, struct heap_error *error) {
    struct heap_block block;
    if (thread_is_interrupted() || heap_locate(address, &block) != HEAP_BLOCK) return false;
    /* The game may have protected a block itself, header and all. */
    if (block.partition != PARTITION_FULL || address < block.start + os_page_size()) return false;
    const struct header *header = (const struct header *)block.start;
    if (!header->guard_page || !(header_is_live(header) || header_is_freed(header))) return false;
    if (!header->freed && address < block.start + header_guard_page_offset(header)) return false;
    *error = (struct heap_error){
        .kind = header->freed ? ERROR_GUARD_PAGE_USE_AFTER_FREE : ERROR_GUARD_PAGE_OVERRUN,
        .address = header,
        .header = *header,
        .offset = address - header_bytes(header),
    };
    return true;
}

static bool on_protection_fault(void *address, const char *instruction) {
    struct heap_error error;
    if (!explain_access(address, &error)) return false;
    /* The unwinder gives an interrupted frame the form of a return address. */
    error.context = (struct error_context){BY_ACCESS, site_here(instruction + 1)};
    error_print(&error);
    signals_note_explained(SIGSEGV, (uintptr_t)address);
    void *page = (void *)align_down((uintptr_t)address, os_page_size());
    return options.on_error == ON_ERROR_LOG && os_protect(page, os_page_size(), true);
}

static void use(const struct guard_selector *selector) {
    if ((selector || retired) && !most_guard_pages) {
        /* Each guard page splits a mapping into 3, and so adds 2. Half of vm.max_map_count is left
         * to the game. */
        most_guard_pages = proc_max_mappings() / 4;
        signals_watch_protection(on_protection_fault);
    }
    atomic_store_explicit(&guard_pages_selector, selector, memory_order_release);
}

void guard_pages_start(void) {
    static struct guard_selector first; /* nothing can be interned during start-up */
    if (options.sample_guards)
        retired = os_map_private((size_t)options.sample_guards * sizeof *retired);
    use(guard_selector_parse(options.guard_pages, &first) ? &first : NULL);
}

bool guard_pages_select_again(void) {
    struct guard_selector wanted;
    if (!guard_selector_parse(options.guard_pages, &wanted)) return use(NULL), true;
    const struct guard_selector *kept = intern(&wanted, sizeof wanted);
    if (kept) use(kept);
    return kept;
}

bool guard_page_is_wanted(const struct header *header) {
    if (header->state == BLOCK_INTERNAL) return false;
    if (header->level == LEVEL_SAMPLE)
        return retired && header->size <= LARGEST_GUARDED_SAMPLE &&
               LOAD_RELAXED(live_samples) < (size_t)options.sample_guards &&
               sample_random() % GUARDED_SHARE == 0;
    const struct guard_selector *selector =
        atomic_load_explicit(&guard_pages_selector, memory_order_acquire);
    if (!selector || header->level != LEVEL_FULL) return false;
    if (selector->by_stack)
        return header->site && site_stack_id(header->site) == selector->stack_id;
    return header->size >= selector->least && header->size <= selector->most;
}

static void warn_of_limit(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&warned)) return;
    os_message("guard_pages: the kernel's limit on mappings is near, so some blocks get none. "
               "Choose fewer sizes or one stack, or raise vm.max_map_count");
}

static struct header *alloc_and_protect(struct heap *heap, size_t guard_offset) {
    char *start = heap_alloc_from(heap, PARTITION_FULL, guard_offset + os_page_size(),
                                  os_page_size(), BLOCK_PLAIN);
    if (!start || os_protect(start + guard_offset, os_page_size(), false))
        return (struct header *)start;
    heap_free(start);
    warn_of_limit();
    return NULL;
}

struct header *guard_page_alloc(struct heap *heap, struct header *header) {
    if ((size_t)1 << header->alignment_log2 > os_page_size()) return NULL;
    struct header *address = NULL;
    if (atomic_fetch_add_explicit(&guard_page_count, 1, memory_order_relaxed) < most_guard_pages)
        address = alloc_and_protect(heap, header_guard_page_offset(header));
    else
        warn_of_limit();
    if (!address) {
        atomic_fetch_sub_explicit(&guard_page_count, 1, memory_order_relaxed);
        return NULL;
    }
    if (header->level == LEVEL_SAMPLE) ADD_RELAXED(live_samples, 1);
    header->guard_page = true;
    if (header->alignment_log2 == HEADER_ALIGNMENT_LOG2)
        header->alignment_log2 = options.guard_align;
    return address;
}

/* From the game's first page to the end of the guard page. */
static bool set_access(struct header *header, bool accessible) {
    return os_protect((char *)header + os_page_size(), header_guard_page_offset(header),
                      accessible);
}

void guard_page_protect_freed(struct header *header) {
    set_access(header, false);
}

static void unprotect_and_free(struct header *header) {
    /* If the kernel refuses, the block can never be used again. */
    if (!set_access(header, true)) return;
    atomic_fetch_sub_explicit(&guard_page_count, 1, memory_order_relaxed);
    heap_free(header);
}

void guard_page_release(struct header *header) {
    if (header->level == LEVEL_SAMPLE) ADD_RELAXED(live_samples, SIZE_MAX);
    unprotect_and_free(header);
}

void guard_page_retire_sample(struct header *header) {
    ADD_RELAXED(live_samples, SIZE_MAX);
    guard_page_protect_freed(header);
    size_t slot = ADD_RELAXED(retired_count, 1) % (size_t)options.sample_guards;
    struct header *oldest = atomic_exchange(&retired[slot], header);
    if (oldest) unprotect_and_free(oldest);
}

void guard_pages_release_samples(void) {
    if (!tracker_has_started() || !LOAD_RELAXED(retired_count) || thread_is_interrupted()) return;
    track_enter();
    for (int slot = 0; slot < options.sample_guards; slot++) {
        struct header *header = atomic_exchange(&retired[slot], NULL);
        if (header) unprotect_and_free(header);
    }
    track_leave();
}
