#include "track/fault.h"

#include "os/options.h"
#include "track/debugger.h"
#include "track/site.h"

#include <stdlib.h>

enum { REMEMBERED = 4096, PROBES = 16 };

/* Hashes of what has been printed. Nothing depends on their order. */
static _Atomic size_t printed[REMEMBERED];
static _Atomic size_t repeats;

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static bool is_first(uint64_t hash) {
    size_t key = (size_t)hash | 1;
    for (size_t probe = 0; probe < PROBES; probe++) {
        _Atomic size_t *slot = &printed[((size_t)(hash >> 32) + probe) % REMEMBERED];
        size_t seen = atomic_load_explicit(slot, memory_order_relaxed);
        if (!seen && atomic_compare_exchange_strong(slot, &seen, key)) return true;
        if (seen == key) return false;
    }
    return true;
}

/* An error that lets the game go on may come every frame. */
static bool is_repeated_error(uint64_t hash) {
    if (options.on_error != ON_ERROR_LOG || is_first(hash)) return false;
    atomic_fetch_add_explicit(&repeats, 1, memory_order_relaxed);
    return true;
}

/* One line of code may be reached through thousands of stacks. */
static uint64_t mix_innermost_frame(uint64_t hash, uint32_t site) {
    if (site_get(site)->stack == STACK_EMPTY) return hash;
    struct stack_frame frame = stack_top(site_get(site)->stack);
    return mix(mix(hash, frame.module), frame.offset);
}

static bool is_warning(const struct fault *fault) {
    return fault->kind == FAULT_MISMATCH || fault->kind == FAULT_WRONG_SIZE;
}

static bool is_repeat(const struct fault *fault) {
    uint64_t hash = mix(1, fault->kind);
    uint32_t made = fault->header.site, noticed = fault->notice.site;
    if (is_warning(fault))
        return !is_first(mix_innermost_frame(mix_innermost_frame(hash, made), noticed));
    /* Whichever free happens to push a block out of the quarantine has nothing to do with it. */
    if (fault->kind == FAULT_WRITE_AFTER_FREE) noticed = fault->header.free_site;
    return is_repeated_error(mix(mix(hash, made), noticed));
}

/* Apart, so that a repeated warning does not need this much stack. */
static NOINLINE void print(const struct fault *fault) {
    struct wording wording;
    fault_put_into_words(fault, &wording);
    export_print_notes(wording.notes, wording.count);
}

bool fault_print(const struct fault *fault) {
    if (is_repeat(fault)) return false;
    print(fault);
    return true;
}

void fault_act(void) {
    if (options.on_error == ON_ERROR_ABORT) abort();
    if (options.on_error == ON_ERROR_TRAP) debugger_trap();
}

void fault_report(const struct fault *fault) {
    fault_print(fault);
    if (!is_warning(fault)) fault_act();
}

void fault_report_notes(const struct export_note *notes, size_t count, uint64_t what) {
    uint64_t hash = mix(2, what);
    for (size_t i = 0; i < count; i++) hash = mix(hash, notes[i].site);
    if (!is_repeated_error(hash)) export_print_notes(notes, count);
    fault_act();
}

void fault_at_exit(void) {
    size_t count = atomic_load_explicit(&repeats, memory_order_relaxed);
    if (count) os_message("heap errors not shown because they repeated one above: %zu", count);
}
