#include "track/check.h"

#include "os/map.h"
#include "os/options.h"
#include "track/gate.h"
#include "track/inspect.h"
#include "track/site.h"

#include <stdio.h>
#include <stdlib.h>

/* The heap cannot be asked about a neighbour during its walk, so suspects are examined after. */
struct inquiry {
    size_t total; /* of faults, of which only some are kept below */
    size_t suspect_count, fault_count;
    struct heap_block suspects[CHECK_FAULTS_SHOWN];
    struct fault faults[CHECK_FAULTS_SHOWN];
    struct wording wording;
};

static bool is_sound(struct heap_block block) {
    const struct header *header = (const struct header *)block.start;
    struct fault unused;
    bool live = header_is_live(header);
    if (live && header_is_ordinary(header))
        return tail_read(header_bytes(header) + header->size) == tail_for(header->site);
    return (live || header_is_freed(header)) && !inspect_block(block, &unused);
}

/* One bug may damage thousands of blocks, and must not crowd out the others. */
static bool is_like_a_suspect(const struct inquiry *inquiry, const struct header *header) {
    for (size_t i = 0; i < inquiry->suspect_count; i++) {
        const struct header *suspect = (const struct header *)inquiry->suspects[i].start;
        if (suspect->site == header->site && suspect->freed == header->freed) return true;
    }
    return false;
}

static void check_run(char *start, size_t size, size_t count, void *context) {
    struct inquiry *inquiry = context;
    for (size_t i = 0; i < count; i++) {
        struct heap_block block = {start + i * size, size};
        if (is_sound(block)) continue;
        inquiry->total++;
        if (inquiry->suspect_count < CHECK_FAULTS_SHOWN &&
            !is_like_a_suspect(inquiry, (const struct header *)block.start))
            inquiry->suspects[inquiry->suspect_count++] = block;
    }
}

/* A long overrun makes a suspect of the next block too, but is one fault. */
static void examine_suspects(struct inquiry *inquiry) {
    for (size_t i = 0; i < inquiry->suspect_count; i++) {
        struct fault *fault = &inquiry->faults[inquiry->fault_count];
        if (inspect_block(inquiry->suspects[i], fault) &&
            !(inquiry->fault_count && fault->home && fault->home == fault[-1].home))
            inquiry->fault_count++;
        else
            inquiry->total--;
    }
}

/* NULL, having said why, if there can be no check. */
static struct inquiry *inquire(struct notice notice) {
    struct inquiry *inquiry = gate_is_interrupted() ? NULL : os_map_private(sizeof *inquiry);
    if (!inquiry) {
        os_message("cannot check the heap: %s",
                   gate_is_interrupted() ? "this thread is inside Sumac" : "memory is exhausted");
        return NULL;
    }
    gates_close();
    heap_each_run(check_run, inquiry);
    examine_suspects(inquiry);
    gates_open();
    for (size_t i = 0; i < inquiry->fault_count; i++) inquiry->faults[i].notice = notice;
    return inquiry;
}

static size_t close_inquiry(struct inquiry *inquiry) {
    size_t total = inquiry->total;
    os_unmap_private(inquiry, sizeof *inquiry);
    return total;
}

static bool structure_is_damaged(check_found_fn *found, void *context) {
    if (gate_is_interrupted()) return false;
    track_enter();
    const char *broken = heap_validate();
    track_leave();
    struct export_note notes[] = {{"the heap's own structure is damaged:", 0}, {broken, 0}};
    if (broken) found(notes, COUNT_OF(notes), context);
    return broken != NULL;
}

size_t check_everything(check_found_fn *found, void *context) {
    /* A broken heap cannot be walked. */
    if (structure_is_damaged(found, context)) return 1;
    struct inquiry *inquiry = inquire((struct notice){BY_CHECK, 0});
    if (!inquiry) return 0;
    for (size_t i = 0; i < inquiry->fault_count; i++) {
        fault_put_into_words(&inquiry->faults[i], &inquiry->wording);
        found(inquiry->wording.notes, inquiry->wording.count, context);
    }
    return close_inquiry(inquiry);
}

static size_t check_and_print(struct notice notice) {
    struct inquiry *inquiry = inquire(notice);
    if (!inquiry) return 0;
    size_t printed = 0;
    for (size_t i = 0; i < inquiry->fault_count; i++) printed += fault_print(&inquiry->faults[i]);
    if (printed && inquiry->total > printed)
        os_message("the check found %zu damaged blocks in all", inquiry->total);
    return close_inquiry(inquiry);
}

static void print(const struct export_note *notes, size_t count, void *context) {
    (void)context;
    export_print_notes(notes, count);
}

size_t check_and_report(const void *caller) {
    size_t count = structure_is_damaged(print, NULL)
                       ? 1
                       : check_and_print((struct notice){BY_CHECK, site_here(caller)});
    if (count) fault_act();
    return count;
}

static void act_at_exit(int status, void *unused) {
    (void)status, (void)unused;
    fcloseall(); /* writes out the game's streams, as exit would have done next */
    fault_act();
}

void check_at_exit(void) {
    if (gate_is_interrupted() || !check_and_print((struct notice){BY_EXIT, 0})) return;
    KEEP_SCOPES();
    scopes.internal++;
    if (options.on_error != ON_ERROR_LOG && on_exit(act_at_exit, NULL) != 0) act_at_exit(0, NULL);
}
