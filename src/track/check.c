#include "track/check.h"

#include "os/map.h"
#include "track/gate.h"
#include "track/inspect.h"
#include "track/site.h"

/* The heap cannot be asked about a neighbour during its walk, so suspects are examined after. */
struct inquiry {
    size_t count;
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

static void check_run(char *start, size_t size, size_t count, void *context) {
    struct inquiry *inquiry = context;
    for (size_t i = 0; i < count; i++) {
        struct heap_block block = {start + i * size, size};
        if (is_sound(block)) continue;
        if (inquiry->count < CHECK_FAULTS_SHOWN) inquiry->suspects[inquiry->count] = block;
        inquiry->count++;
    }
}

/* Returns how many faults it has put in the inquiry. A long overrun makes a suspect of the next
 * block too, but is one fault. */
static size_t examine_suspects(struct inquiry *inquiry) {
    size_t suspects = min_size(inquiry->count, CHECK_FAULTS_SHOWN), faults = 0;
    for (size_t i = 0; i < suspects; i++) {
        struct fault *fault = &inquiry->faults[faults];
        if (inspect_block(inquiry->suspects[i], fault) &&
            !(faults && fault->home && fault->home == fault[-1].home))
            faults++;
    }
    inquiry->count -= suspects - faults;
    return faults;
}

static size_t check_blocks(struct notice notice, check_found_fn *found, void *context) {
    struct inquiry *inquiry = os_map_private(sizeof *inquiry);
    if (!inquiry || !gates_close()) {
        os_message("cannot check the heap: %s",
                   inquiry ? "this thread is inside Sumac" : "memory is exhausted");
        if (inquiry) os_unmap_private(inquiry, sizeof *inquiry);
        return 0;
    }
    heap_each_run(check_run, inquiry);
    size_t shown = examine_suspects(inquiry), count = inquiry->count;
    gates_open();

    for (size_t i = 0; i < shown; i++) {
        inquiry->faults[i].notice = notice;
        fault_put_into_words(&inquiry->faults[i], &inquiry->wording);
        found(inquiry->wording.notes, inquiry->wording.count, context);
    }
    os_unmap_private(inquiry, sizeof *inquiry);
    return count;
}

static size_t check_structure(check_found_fn *found, void *context) {
    if (gate_is_interrupted()) return 0;
    track_enter();
    const char *broken = heap_validate();
    track_leave();
    struct export_note notes[] = {{"the heap's own structure is damaged:", 0}, {broken, 0}};
    if (broken) found(notes, COUNT_OF(notes), context);
    return broken != NULL;
}

size_t check_everything(check_found_fn *found, void *context) {
    /* A broken heap cannot be walked. */
    if (check_structure(found, context)) return 1;
    return check_blocks((struct notice){BY_CHECK, 0}, found, context);
}

static void print(const struct export_note *notes, size_t count, void *context) {
    (void)context;
    export_print_notes(notes, count);
}

static size_t conclude(size_t count) {
    if (count > CHECK_FAULTS_SHOWN) os_message("the check found %zu faults in all", count);
    if (count) fault_act();
    return count;
}

size_t check_and_report(const void *caller) {
    if (check_structure(print, NULL)) return conclude(1);
    return conclude(check_blocks((struct notice){BY_CHECK, site_here(caller)}, print, NULL));
}

void check_at_exit(void) {
    if (!gate_is_interrupted()) conclude(check_blocks((struct notice){BY_EXIT, 0}, print, NULL));
}
