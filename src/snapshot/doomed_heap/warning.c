#include "snapshot/doomed_heap/warning.h"

#include "heap/inspect.h"
#include "os/clock.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/output.h"
#include "os/private_map.h"
#include "os/process/helper.h"
#include "os/thread.h"
#include "snapshot/doomed_heap/dangling.h"
#include "snapshot/own.h"
#include "snapshot/scan/withheld.h"
#include "snapshot/symbolizer.h"
#include "track/core/site.h"
#include "track/errors/message.h"
#include "track/threads/safepoint.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    GROUPS_SHOWN = 10,
    /* A site's first destroys are all scanned. With fewer, a test that loads its levels one after
     * another would have some unchecked. */
    FREE_SCANS = 16,
    /* After those, the site rests for this many times as long as its last scan took. With less, a
     * game that destroys a heap in every frame stutters. */
    REST_PER_SCAN = 100,
    PACES = 1024,
    MOST_SHOWN = 4096,
    PROBES = 16,
    LINE_SIZE = 256,
    MOST_LINES = 3 + 4 * GROUPS_SHOWN,
};

/* How often the destroys at one site are scanned. Relaxed: a race costs or saves one scan. */
struct pace {
    _Atomic uint32_t site, scans;
    _Atomic uint64_t due_ns;
    _Atomic bool has_rested;
};
static struct pace paces[PACES];

/* The keys of the groups that have been shown. Copies of the process add to it, so it is in shared
 * memory. Sequentially consistent. */
static _Atomic uint64_t *_Atomic shown;

struct warning {
    const struct heap *heap;
    uint32_t site;
    struct snapshot_job job;
};

struct message {
    struct note notes[MOST_LINES];
    struct note_class classes[MOST_LINES];
    char lines[MOST_LINES][LINE_SIZE];
    size_t count;
};

/* The slot that has the key, or else a free one; NULL if there is neither. */
static _Atomic uint64_t *slot_among_shown(uint64_t key) {
    for (size_t probe = 0; shown && probe < PROBES; probe++) {
        _Atomic uint64_t *slot = &shown[(key + probe) % MOST_SHOWN];
        if (!*slot || *slot == key) return slot;
    }
    return NULL;
}

static struct text add_line(struct message *message, struct note_class about) {
    size_t at = message->count++;
    message->notes[at] = (struct note){message->lines[at], 0};
    message->classes[at] = about;
    return text_in(message->lines[at], LINE_SIZE);
}

static void add_site(struct message *message, const char *text, uint32_t site) {
    message->notes[message->count++] = (struct note){text, site};
}

static void add_block(struct message *message, const char *before, const struct block *block) {
    struct range object = {block->address, block->address + block->size};
    struct text line = add_line(message, (struct note_class){"of the class", object, false});
    text_add(&line, "%s", before);
    error_name_block(&line, block);
    add_site(message, block->site ? "allocated at" : "which is not tracked", block->site);
}

static void add_holder(struct message *message, const struct layout *layout,
                       const struct dangling *group) {
    char buffer[LINE_SIZE];
    struct text words = text_in(buffer, sizeof buffer);
    if (group->count == 1)
        text_add(&words, "a pointer ");
    else
        text_add(&words, "%" PRIu64 " pointers, such as one ", group->count);
    if (group->kind == HOLDER_BLOCK) {
        text_add(&words, "at offset %" PRIu64 " of ", group->address - group->holder.address);
        return add_block(message, buffer, &group->holder);
    }
    struct note_class variable = {"which is", {group->address, group->address}, true};
    bool is_global = group->kind == HOLDER_GLOBAL;
    struct text line = add_line(message, is_global ? variable : (struct note_class){0});
    if (!is_global)
        return text_add(&line, "%sin a thread-local of thread %u", buffer, group->thread);
    const struct stack_module *module = &layout_module_at(layout, group->address)->module;
    text_add(&line, "%sin the global at %s+0x%zx", buffer, text_base_name(module->path),
             (size_t)(group->address - module->bias));
}

static void print_new_groups(const struct warning *warning, const struct layout *layout,
                             const struct array *groups) {
    struct message message = {0};
    struct text line = add_line(&message, (struct note_class){0});
    text_add(&line, "warning: heap \"%s\" is destroyed while pointers still lead into it",
             warning->heap->name);
    text_hide_controls(line.data, line.length);
    add_site(&message, "destroyed at", warning->site);
    size_t new_groups = 0;
    ARRAY_EACH (const struct dangling, group, groups) {
        _Atomic uint64_t *slot = slot_among_shown(group->key);
        if ((slot && *slot == group->key) || ++new_groups > GROUPS_SHOWN) continue;
        if (slot) *slot = group->key;
        add_holder(&message, layout, group);
        add_block(&message, "leads to ", &group->target);
    }
    if (new_groups > GROUPS_SHOWN) {
        line = add_line(&message, (struct note_class){0});
        text_add(&line, "and at least %zu more, which later warnings can show",
                 new_groups - GROUPS_SHOWN);
    }
    if (new_groups) symbolizer_print_classes(message.notes, message.classes, message.count);
}

/* The copy ends next, so it releases nothing. */
static int warn_in_copy(const struct warning *warning, struct withheld *withheld) {
    withheld_restore(withheld);
    struct own_subject own;
    struct array groups = ARRAY_OF(struct dangling);
    own_subject_start(&own, &warning->job);
    if (!dangling_find(warning->heap->number, &warning->job, &own.subject, &groups))
        return own.subject.layout.areas.count ? ENOMEM : ENOENT;
    print_new_groups(warning, &own.subject.layout, &groups);
    return 0;
}

static void add_thread(int id, uintptr_t thread_pointer, void *threads) {
    array_append(threads, &(struct control_thread){.id = id, .thread_pointer = thread_pointer}, 1);
}

static int warn_in_helper(void *context) {
    struct warning *warning = context;
    struct withheld withheld = {0};
    bool withholds = withheld_exists(false);
    if (!stop_the_world()) return EDEADLK;
    struct snapshot_job *job = &warning->job;
    /* A /proc from an outer pid namespace has other ids for the threads. */
    if (job->game_in_proc == job->game)
        os_each_other_thread(job->game, job->caller, add_thread, &job->threads);
    if (withholds) withheld_read(&withheld);
    pid_t copy = helper_fork(STDERR_FILENO);
    if (copy == 0) helper_exit(warn_in_copy(warning, &withheld));
    int error = errno;
    resume_the_world();
    if (withholds) withheld_release(&withheld);
    return copy < 0 ? error : helper_wait(copy);
}

static void map_shown(void) {
    const size_t size = align_up(MOST_SHOWN * sizeof *shown, os_page_size());
    _Atomic uint64_t *mapped = os_map_shared(size), *none = NULL;
    if (mapped && !atomic_compare_exchange_strong(&shown, &none, mapped)) os_unmap(mapped, size);
}

static void scan_and_warn(const struct heap *heap, uint32_t site) {
    static _Atomic bool has_complained; /* relaxed: it publishes nothing */
    if (!shown) map_shown();
    struct warning warning = {heap,
                              site,
                              {.game = os_process_id(),
                               .game_in_proc = proc_process_id(),
                               .caller = os_this_thread().thread,
                               .caller_thread_pointer = os_thread_pointer(),
                               .threads = ARRAY_OF(struct control_thread)}};
    int error = helper_run(warn_in_helper, &warning, -1);
    array_release(&warning.job.threads);
    if (error && !EXCHANGE_RELAXED(has_complained, true))
        os_message("cannot look for pointers into a heap that is destroyed: %s",
                   os_error_text(error));
}

/* A site that takes another's place starts afresh. */
static struct pace *pace_of(uint32_t site) {
    struct pace *pace = &paces[site % PACES];
    if (EXCHANGE_RELAXED(pace->site, site) != site) {
        STORE_RELAXED(pace->scans, 0);
        STORE_RELAXED(pace->has_rested, false);
    }
    return pace;
}

void doomed_heap_warn(struct heap *heap, const void *caller) {
    struct heap_usage usage;
    heap_get_usage(heap, &usage);
    if (!usage.in_use) return;
    uint32_t site = site_here(caller);
    struct pace *pace = pace_of(site);
    uint64_t start = os_now_ns();
    if (LOAD_RELAXED(pace->scans) < FREE_SCANS || start >= LOAD_RELAXED(pace->due_ns)) {
        scan_and_warn(heap, site);
        uint64_t end = os_now_ns();
        ADD_RELAXED(pace->scans, 1);
        STORE_RELAXED(pace->due_ns, end + (end - start) * REST_PER_SCAN);
    } else if (!EXCHANGE_RELAXED(pace->has_rested, true)) {
        const struct note notes[] = {
            {"heaps are destroyed so often here that only some are checked for stale pointers", 0},
            {"destroyed at", site}};
        notes_print(notes, COUNT_OF(notes));
    }
}
