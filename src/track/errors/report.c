#include "track/errors/report.h"

#include "config/options.h"
#include "os/process/debugger.h"
#include "os/process/exit.h"
#include "track/core/site.h"

enum { REMEMBERED = 4096, PROBES = 16 };

/* A set of hashes of the errors printed, and a count of repeats. Neither publishes anything. */
static _Atomic size_t printed[REMEMBERED];
static _Atomic size_t repeats;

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

/* With on_error=log, the same error may come every frame. */
static bool is_repeated_error(uint64_t hash) {
    if (options.on_error != ON_ERROR_LOG || is_first(hash)) return false;
    atomic_fetch_add_explicit(&repeats, 1, memory_order_relaxed);
    return true;
}

/* One line of code may be reached through thousands of stacks. */
static uint64_t mix_innermost_frame(uint64_t hash, uint32_t site) {
    if (site_get(site)->stack == STACK_EMPTY) return hash;
    struct stack_frame frame = stack_top(site_get(site)->stack);
    return hash_mix(hash_mix(hash, frame.module), frame.offset);
}

static bool is_repeat(const struct heap_error *error) {
    uint64_t hash = hash_mix(1, error->kind);
    uint32_t made = error->header.site, noticed = error->context.site;
    if (error_is_warning(error))
        return !is_first(mix_innermost_frame(mix_innermost_frame(hash, made), noticed));
    /* The free that pushed the block out of the quarantine is unrelated, so the block's own free
     * counts. */
    if (error->kind == ERROR_WRITE_AFTER_FREE) noticed = error->header.free_site;
    return is_repeated_error(hash_mix(hash_mix(hash, made), noticed));
}

/* A function of its own, so that a repeated warning does not need this much stack. */
static NOINLINE void print(const struct heap_error *error) {
    struct error_message message;
    error_format(error, &message);
    notes_print(message.notes, message.count);
}

bool error_print(const struct heap_error *error) {
    if (is_repeat(error)) return false;
    print(error);
    return true;
}

void error_act(void) {
    if (options.on_error == ON_ERROR_ABORT) os_abort();
    if (options.on_error == ON_ERROR_TRAP) debugger_trap();
}

void error_report(const struct heap_error *error) {
    error_print(error);
    if (!error_is_warning(error)) error_act();
}

void error_report_notes(const struct note *notes, size_t count, uint64_t what) {
    uint64_t hash = hash_mix(2, what);
    for (size_t i = 0; i < count; i++) hash = hash_mix(hash, notes[i].site);
    if (!is_repeated_error(hash)) notes_print(notes, count);
    error_act();
}

void errors_at_exit(void) {
    size_t count = atomic_load_explicit(&repeats, memory_order_relaxed);
    if (count) os_message("heap errors not shown because they repeated one above: %zu", count);
}
