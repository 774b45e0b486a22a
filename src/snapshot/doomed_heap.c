#include "snapshot/doomed_heap.h"

#include "heap/inspect.h"
#include "os/clock.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/output.h"
#include "os/private_map.h"
#include "os/process/helper.h"
#include "os/thread.h"
#include "snapshot/job.h"
#include "snapshot/own.h"
#include "snapshot/scan/roots.h"
#include "snapshot/scan/withheld.h"
#include "snapshot/subject.h"
#include "snapshot/symbolizer.h"
#include "stack/modules/module_file.h"
#include "track/blocks/live.h"
#include "track/core/site.h"
#include "track/errors/error.h"
#include "track/threads/safepoint.h"

#include <inttypes.h>
#include <unistd.h>

enum holder_kind { HOLDER_GLOBAL, HOLDER_THREAD_LOCAL, HOLDER_BLOCK };

/* A group of pointers that will dangle. They all lead to the blocks of one site, and all come from
 * one global, one thread's thread-locals or the blocks of one site. The members after `count`
 * describe the group's first pointer. */
struct dangling {
    uint64_t key; /* the same whenever this holder and this site are found again */
    uint64_t count;
    enum holder_kind kind;
    uintptr_t address;   /* of the pointer */
    struct block holder; /* for HOLDER_BLOCK */
    uint32_t thread;     /* for HOLDER_THREAD_LOCAL */
    struct block target;
};

/* Each pointer is compared with every group, so many more groups would make a scan slow. Groups
 * beyond this many are left out of the scan. */
enum { MOST_GROUPS = 1024 };

struct search {
    unsigned heap;
    struct inspection inspection; /* of the heap's blocks alone */
    struct array targets;         /* the same blocks, as the tracker describes them */
    struct array *groups;
    size_t last_group;
    struct range variable;      /* the global that was looked up last */
    const struct block *holder; /* the block that is being read */
};

static bool is_the_games(const struct block *block) {
    return !block->registered && !block->family && block->state != BLOCK_INTERNAL;
}

static void add_target(const struct block *block, void *context) {
    struct search *search = context;
    if (!is_the_games(block) || block->heap != search->heap) return;
    inspection_add(&search->inspection, block);
    array_append(&search->targets, block, 1);
}

/* `holder` tells the holders of one kind apart. */
static void count_pointer(struct search *search, struct dangling pointer, uint64_t holder,
                          uint32_t target) {
    pointer.target = *(const struct block *)array_at(&search->targets, target);
    pointer.key = hash_mix(hash_mix(hash_mix(1, pointer.kind), holder), pointer.target.site);
    struct dangling *groups = search->groups->items;
    size_t count = search->groups->count, at = search->last_group;
    if (at >= count || groups[at].key != pointer.key)
        for (at = 0; at < count && groups[at].key != pointer.key;) at++;
    if (at == MOST_GROUPS) return;
    if (at == count && array_append(search->groups, &pointer, 1) == UINT32_MAX) return;
    ((struct dangling *)array_at(search->groups, at))->count++;
    search->last_group = at;
}

static void widen_to_variable(const ElfW(Sym) * symbol, const char *name, void *context) {
    (void)name;
    struct range *word = context;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_value <= word->start &&
        word->end <= symbol->st_value + symbol->st_size)
        *word = (struct range){symbol->st_value, symbol->st_value + symbol->st_size};
}

/* Without symbols, each word counts as a variable. */
static struct range variable_at(const struct layout *layout, uintptr_t address) {
    const struct stack_module *module = &layout_module_at(layout, address)->module;
    struct image image = {.bias = module->bias};
    struct range range = {address - image.bias, address - image.bias + sizeof address};
    if (image_read_headers(&image, module->start, MIN_OS_PAGE) &&
        !module_file_each_symbol(module->path, &image, widen_to_variable, &range))
        os_each_definition(&image, widen_to_variable, &range);
    return (struct range){range.start + image.bias, range.end + image.bias};
}

static void found_in_variable(const struct root_area *area, struct pointer found, void *context) {
    struct search *search = context;
    struct snapshot_root root = area->root;
    uintptr_t address = found.address;
    struct dangling pointer = {
        .kind = HOLDER_THREAD_LOCAL, .address = address, .thread = root.thread};
    if (root.kind == SNAPSHOT_ROOT_TLS)
        return count_pointer(search, pointer, root.thread, found.target);
    if (search->groups->count == MOST_GROUPS) return;
    if (address < search->variable.start || address >= search->variable.end)
        search->variable = variable_at(&search->inspection.subject->layout, address);
    pointer.kind = HOLDER_GLOBAL;
    count_pointer(search, pointer, search->variable.start, found.target);
}

static void found_in_block(struct pointer found, void *context) {
    struct search *search = context;
    struct dangling pointer = {
        .kind = HOLDER_BLOCK, .address = found.address, .holder = *search->holder};
    count_pointer(search, pointer, pointer.holder.site, found.target);
}

static void search_block(const struct block *block, void *context) {
    struct search *search = context;
    if (!is_the_games(block) || block->heap == search->heap) return;
    search->holder = block;
    pointers_each(&search->inspection, (struct range){block->address, block->address + block->size},
                  found_in_block, search);
}

/* Appends each group of pointers into the heap to `groups`, those from globals first. `job` lists
 * the threads. Call it in a copy of the process that was made while the world was stopped. False if
 * the subject's layout cannot be read, or memory runs out. */
static bool dangling_find(unsigned heap, const struct snapshot_job *job, struct subject *own,
                          struct array *groups) {
    struct tables tables;
    tables_start(&tables, own->tracker, own->root);
    struct search search = {.heap = heap, .targets = ARRAY_OF(struct block), .groups = groups};
    inspection_start(&search.inspection, own, job, &tables);
    blocks_each(true, add_target, &search);
    if (search.targets.failed || !inspection_prepare(&search.inspection) ||
        !roots_each_variable(&search.inspection, found_in_variable, &search))
        return false;
    blocks_each(true, search_block, &search);
    return !groups->failed;
}

enum {
    GROUPS_SHOWN = 10,
    /* The first FREE_SCANS destroys from a site are all scanned. With fewer, a test that loads its
     * levels one after another would have some unchecked. */
    FREE_SCANS = 16,
    /* After those scans, the site rests for this many times as long as its last scan took, so scans
     * take about 1% of the time. With much less, a game that destroys a heap in every frame would
     * stutter. */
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

/* The slot that has the key, or else a free slot. NULL if there is neither. */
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
