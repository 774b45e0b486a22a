#include "track/errors/error.h"

#include "config/options.h"
#include "os/process/debugger.h"
#include "os/process/exit.h"
#include "track/core/site.h"
#include "track/errors/free_site.h"
#include "track/view.h"

#include <inttypes.h>

static const char *const operations[] = {
    [BY_FREE] = "free",       [BY_DELETE] = "delete", [BY_DELETE_ARRAY] = "delete[]",
    [BY_REALLOC] = "realloc", [BY_CHECK] = "a check", [BY_EXIT] = "the check at exit",
    [BY_ACCESS] = "an access"};
static const char *const allocators[] = {
    [TRACK_MALLOC] = "malloc", [TRACK_NEW] = "new", [TRACK_NEW_ARRAY] = "new[]"};

void error_name_block(struct text *text, const struct block *block) {
    tracker_name_block(&own_tracker, text, block);
}

/* Adds `before`, the block's name and `after`. */
static void add_around_name(struct text *text, const struct heap_error *error, const char *before,
                            const char *after) {
    struct block block = header_describe(&error->header, error->address);
    text_add(text, "%s", before);
    error_name_block(text, &block);
    text_add(text, "%s", after);
}

static void add_bad_pointer(struct text *text, const struct heap_error *error, const char *what) {
    text_add(text, "invalid %s: %p %s", operations[error->context.operation], error->pointer, what);
}

static void add_summary(struct text *text, const struct heap_error *error) {
    const char *operation = operations[error->context.operation];
    long offset = error->offset;
    switch (error->kind) {
    case ERROR_OVERRUN:
        add_around_name(text, error, "overrun: ", " was written past its end");
        return text_add(text, ", at offset %ld", offset);
    case ERROR_UNDERRUN:
        return add_around_name(text, error, "underrun: ", " was written before its start");
    case ERROR_LOST_HEADER:
        text_add(text, "damaged header: the %d bytes before %p", HEADER_SIZE, error->pointer);
        return text_add(text, " were overwritten, so the block cannot be named");
    case ERROR_LOST_COMPACT_HEADER:
        text_add(text, "warning: damaged header: the %d bytes before %p", COMPACT_PREFIX,
                 error->pointer);
        return text_add(text, " were overwritten, so the block may be missing from dumps");
    case ERROR_DOUBLE_FREE:
        if (error->context.operation == BY_REALLOC)
            return add_around_name(text, error, "realloc after free: ", " was already freed");
        return add_around_name(text, error, "double free: ", " was already freed");
    case ERROR_WRITE_AFTER_FREE:
        add_around_name(text, error, "write after free: ", " was changed");
        return text_add(text, " at offset %ld", offset);
    case ERROR_INTERIOR:
        add_bad_pointer(text, error, "is an interior pointer, ");
        text_add(text, "at offset %ld of ", offset);
        return add_around_name(text, error, error->header.freed ? "freed " : "", "");
    case ERROR_NO_BLOCK:
        return add_bad_pointer(text, error,
                               "is in the heap but is no live block: it was freed long ago, or "
                               "what lay before it was overwritten");
    case ERROR_STACK:
        return add_bad_pointer(text, error, "is on this thread's stack");
    case ERROR_STATIC:
        return add_bad_pointer(text, error, "is static memory, part of a program or library");
    case ERROR_FOREIGN:
        return add_bad_pointer(text, error, "is not from malloc, or was freed long ago");
    case ERROR_POINTER_FROM_NEW:
        return add_bad_pointer(text, error, "was read from memory that was never written");
    case ERROR_POINTER_FROM_FREED:
        return add_bad_pointer(text, error, "was read from a block that was already freed");
    case ERROR_GUARD_PAGE_OVERRUN:
        add_around_name(text, error, "overrun: ", " was read or written past its end");
        return text_add(text, ", at offset %ld", offset);
    case ERROR_GUARD_PAGE_USE_AFTER_FREE:
        add_around_name(text, error, "use after free: ", " was read or written");
        return text_add(text, " at offset %ld", offset);
    case ERROR_MISMATCH:
        add_around_name(text, error, "warning: mismatch: ", " came from ");
        return text_add(text, "%s but was passed to %s", allocators[error->header.kind], operation);
    case ERROR_WRONG_SIZE:
        add_around_name(text, error, "warning: wrong size: ", " was passed to ");
        return text_add(text, "%s as %zu bytes", operation, error->claimed_size);
    }
}

static void add_advice(struct text *text, const struct heap_error *error) {
    const struct header *header = &error->header;
    uint64_t stack_id = site_stack_id(header->site);
    bool has_id = header->site && block_state_is_numbered(header->state);
    switch (error->kind) {
    case ERROR_OVERRUN:
    case ERROR_WRITE_AFTER_FREE:
        if (header->guard_page && error->kind == ERROR_OVERRUN && options.guard_align)
            text_add(text, "To stop on the write, add guard_align=1");
        if (!has_id || header->guard_page) return;
        text_add(text, "To stop on the write, run again with guard_pages=%016" PRIx64, stack_id);
        if (error->kind == ERROR_OVERRUN && header->size % 16) text_add(text, ",guard_align=1");
        return;
    case ERROR_UNDERRUN:
        if (!has_id) return;
        text_add(text, "To stop on the write, run again in gdb with break=%016" PRIx64, stack_id);
        if (header->ordinal) text_add(text, "#%u", header->ordinal);
        return text_add(text, " and watch the bytes before the block");
    case ERROR_LOST_HEADER:
    case ERROR_NO_BLOCK:
        text_add(text, "A larger quarantine remembers freed blocks for longer");
        if (strcmp(options.guard_pages, "all") != 0)
            text_add(text, ", and guard_pages=all stops on an overrun as it happens");
        return;
    case ERROR_LOST_COMPACT_HEADER:
        return text_add(text, "The level 'full' names the block that was overrun");
    case ERROR_MISMATCH:
        return text_add(text, "Use %s. This is said once for each site", operations[header->kind]);
    case ERROR_WRONG_SIZE:
        return text_add(text, "A base class may lack a virtual destructor. "
                              "This is said once for each site");
    default:
        return;
    }
}

static void add_note(struct error_message *message, const char *text, uint32_t site) {
    message->notes[message->count++] = (struct note){text, site};
}

void error_format(const struct heap_error *error, struct error_message *message) {
    struct text summary = text_in(message->summary, sizeof message->summary);
    struct text advice = text_in(message->advice, sizeof message->advice);
    struct text noticed = text_in(message->noticed, sizeof message->noticed);
    add_summary(&summary, error);
    add_advice(&advice, error);
    text_add(&noticed, "noticed by %s%s", operations[error->context.operation],
             error->context.site ? " at" : "");

    const struct header *header = &error->header;
    message->count = 0;
    add_note(message, message->summary, 0);
    if (error->address && header->site) add_note(message, "allocated at", header->site);
    if (error->address && header->freed && header->free_site)
        add_note(message, "freed at", header->free_site);
    if (error->address && header->freed && free_site_is_cut(header->free_site))
        add_note(message, "(that call frees often; free_stacks=all records its callers too)", 0);
    add_note(message, message->noticed, error->context.site);
    if (advice.length) add_note(message, message->advice, 0);
    /* on_error=log is not suggested after a fault on a guard page. */
    if (options.on_error == ON_ERROR_ABORT && !error_is_warning(error) &&
        error->context.operation != BY_ACCESS)
        add_note(
            message,
            "To carry on past heap errors, as in a library that is not yours, set on_error=log", 0);
}

enum { PRINTED_SLOTS = 4096, PROBES = 16 };

/* A set of hashes of the errors printed, and a count of repeats. Neither publishes anything. */
static _Atomic size_t printed[PRINTED_SLOTS];
static _Atomic size_t repeats;

static bool is_first(uint64_t hash) {
    size_t key = (size_t)hash | 1;
    for (size_t probe = 0; probe < PROBES; probe++) {
        _Atomic size_t *slot = &printed[((size_t)(hash >> 32) + probe) % PRINTED_SLOTS];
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

/* A warning is shown once for each line of code, which may be reached through thousands of stacks.
 * So only the innermost frame is hashed. */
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
    /* This error was noticed by an unrelated free, which pushed the block out of the quarantine. So
     * repeats are judged by where the block itself was freed. */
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
