#include "track/checks/check.h"

#include "config/options.h"
#include "heap/inspect.h"
#include "os/private_map.h"
#include "os/process/exit.h"
#include "track/checks/fill.h"
#include "track/core/site.h"
#include "track/errors/error.h"
#include "track/threads/safepoint.h"
#include "track/view.h"

static bool check_live(const struct header *header, struct heap_error *error) {
    ptrdiff_t offset;
    return header_is_checked(header) && header_find_broken_guard(header, &offset) &&
           error_set(error, offset < 0 ? ERROR_UNDERRUN : ERROR_OVERRUN, header, offset);
}

static bool check_freed(const struct header *header, struct heap_error *error) {
    if (!header->filled) return false;
    size_t filled = align_up(header->size, sizeof(fill_unit));
    size_t offset = fill_find_change(header_bytes(header), filled, SUMAC_FILL_FREED);
    return offset != SIZE_MAX &&
           error_set(error, ERROR_WRITE_AFTER_FREE, header, (ptrdiff_t)offset);
}

/* A header is more often destroyed by an overrun of the block before it than by an underrun. */
static bool find_overrun_before(struct heap_block block, struct heap_error *error) {
    struct heap_block before;
    if (heap_locate(block.start - 1, &before) != HEAP_BLOCK || before.partition != PARTITION_FULL)
        return false;
    const struct header *header = (const struct header *)before.start;
    return header_is_live(header) && check_live(header, error) && error->kind == ERROR_OVERRUN;
}

static bool explain_bad_header(struct heap_block block, struct heap_error *error) {
    const struct header *address = (const struct header *)block.start;
    if (address->guard == GUARD_WORD && find_overrun_before(block, error)) return true;
    if (tracker_recover_header(&own_tracker, block, &error->header)) {
        error->kind = ERROR_UNDERRUN;
        error->address = address;
    } else if (!find_overrun_before(block, error)) {
        *error = (struct heap_error){.kind = ERROR_LOST_HEADER, .pointer = address + 1};
    }
    return true;
}

static bool check_compact(struct heap_block block, struct heap_error *error) {
    if (header_read(block, &(struct tracked_block){0})) return false;
    *error = (struct heap_error){.kind = ERROR_LOST_COMPACT_HEADER,
                                 .pointer = block.start + COMPACT_PREFIX};
    return true;
}

bool damage_find(struct heap_block block, struct heap_error *error) {
    if (block.partition == PARTITION_COMPACT) return check_compact(block, error);
    const struct header *header = (const struct header *)block.start;
    if (header_is_live(header)) return check_live(header, error);
    if (header_is_freed(header)) return check_freed(header, error);
    return explain_bad_header(block, error);
}

/* The heap cannot locate a block's neighbour during its walk, so suspects are examined
 * afterwards. */
struct findings {
    size_t total; /* all errors, including those that the arrays have no room for */
    size_t suspect_count, error_count;
    struct heap_block suspects[CHECK_ERRORS_SHOWN];
    struct heap_error errors[CHECK_ERRORS_SHOWN];
    struct error_message message;
};

static bool is_intact(struct heap_block block) {
    const struct header *header = (const struct header *)block.start;
    struct heap_error unused;
    if (block.partition == PARTITION_COMPACT) return !damage_find(block, &unused);
    bool live = header_is_live(header);
    if (live && header_is_ordinary(header))
        return !header_is_checked(header) || header_has_ordinary_intact_tail(header);
    return (live || header_is_freed(header)) && !damage_find(block, &unused);
}

/* One bug may damage thousands of blocks, and must not crowd out other bugs. So only the first
 * damaged block of each site is shown, and the rest are counted. */
static bool is_like_a_suspect(const struct findings *findings, struct heap_block block) {
    const struct header *header = (const struct header *)block.start;
    for (size_t i = 0; i < findings->suspect_count; i++) {
        const struct header *suspect = (const struct header *)findings->suspects[i].start;
        if (findings->suspects[i].partition != block.partition) continue;
        if (block.partition == PARTITION_COMPACT ||
            (suspect->site == header->site && suspect->freed == header->freed))
            return true;
    }
    return false;
}

static void check_run(struct heap_block block, size_t count, void *context) {
    struct findings *findings = context;
    for (; count--; block.start += block.size) {
        if (is_intact(block)) continue;
        findings->total++;
        if (findings->suspect_count < CHECK_ERRORS_SHOWN && !is_like_a_suspect(findings, block))
            findings->suspects[findings->suspect_count++] = block;
    }
}

/* A long overrun makes a suspect of the next block too, but is one error. */
static void examine_suspects(struct findings *findings) {
    for (size_t i = 0; i < findings->suspect_count; i++) {
        struct heap_error *error = &findings->errors[findings->error_count];
        if (damage_find(findings->suspects[i], error) &&
            !(findings->error_count && error->address && error->address == error[-1].address))
            findings->error_count++;
        else
            findings->total--;
    }
}

/* Returns NULL, after printing the reason, if the check cannot be made. */
static struct findings *run_check(struct error_context context) {
    struct findings *findings = thread_is_interrupted() ? NULL : os_map_private(sizeof *findings);
    if (!findings) {
        os_message("cannot check the heap: %s",
                   thread_is_interrupted() ? "this thread is inside Sumac" : "memory is exhausted");
        return NULL;
    }
    stop_the_world();
    heap_each_run(TRACKED_PARTITIONS, check_run, findings);
    examine_suspects(findings);
    resume_the_world();
    for (size_t i = 0; i < findings->error_count; i++) findings->errors[i].context = context;
    return findings;
}

static size_t release_findings(struct findings *findings) {
    size_t total = findings->total;
    os_unmap_private(findings, sizeof *findings);
    return total;
}

static bool structure_is_damaged(check_found_fn *found, void *context) {
    if (thread_is_interrupted()) return false;
    const char *broken = heap_validate();
    struct note notes[] = {{"the heap's own structure is damaged:", 0}, {broken, 0}};
    if (broken) found(notes, COUNT_OF(notes), context);
    return broken != NULL;
}

size_t check_everything(check_found_fn *found, void *context) {
    /* A broken heap cannot be walked. */
    if (structure_is_damaged(found, context)) return 1;
    if (!tracker_has_started()) return 0;
    struct findings *findings = run_check((struct error_context){BY_CHECK, 0});
    if (!findings) return 0;
    for (size_t i = 0; i < findings->error_count; i++) {
        error_format(&findings->errors[i], &findings->message);
        found(findings->message.notes, findings->message.count, context);
    }
    return release_findings(findings);
}

static size_t check_and_print(struct error_context context) {
    struct findings *findings = run_check(context);
    if (!findings) return 0;
    size_t printed = 0;
    for (size_t i = 0; i < findings->error_count; i++) printed += error_print(&findings->errors[i]);
    if (printed && findings->total > printed)
        os_message("the check found %zu damaged blocks in all", findings->total);
    return release_findings(findings);
}

static void print(const struct note *notes, size_t count, void *context) {
    (void)context;
    notes_print(notes, count);
}

size_t check_and_report(const void *caller) {
    size_t count = structure_is_damaged(print, NULL)
                       ? 1
                       : check_and_print((struct error_context){BY_CHECK, site_here(caller)});
    if (count) error_act();
    return count;
}

static void act_at_exit(int status, void *unused) {
    (void)status, (void)unused;
    os_close_streams(); /* writes out the game's streams, as exit would have done next */
    error_act();
}

void check_at_exit(void) {
    if (thread_is_interrupted() || !check_and_print((struct error_context){BY_EXIT, 0})) return;
    KEEP_SCOPES();
    scopes_begin_internal();
    if (options.on_error != ON_ERROR_LOG) os_at_exit(act_at_exit);
}
