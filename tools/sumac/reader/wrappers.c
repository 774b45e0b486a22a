#include "reader/wrappers.h"

#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "symbols/lookup.h"
#include "symbols/own_frame.h"

enum {
    SMALL_FUNCTION = 320, /* the most bytes of code in a small function */
    /* A small function needs the FEW thresholds to be a wrapper, and a function of any size the
     * MANY ones. With lower thresholds, an ordinary function with several callers would pass for a
     * wrapper, and its line would vanish from reports. With higher ones, a wrapper's line would
     * stand for all of its callers. */
    FEW_CALLERS = 8,
    FEW_SIZES = 4,
    MANY_CALLERS = 32,
    MANY_SIZES = 16,
    /* A small function may have a single caller that is the real wrapper. So up to this many nested
     * functions are judged together. */
    LAYERS = 3,
    /* Each round finds one more level of wrappers around wrappers. */
    MOST_ROUNDS = 8,
    NAMED_IN_A_NOTE = 3,
};

/* What one site has asked for. */
struct request {
    uint32_t site;
    uint64_t size;                          /* its smallest live block, else its mean size; or 0 */
    const struct frame *frames[LAYERS + 1]; /* the game's own, innermost first, and then NULL */
};

static guint line_hash(const void *pointer) {
    const struct frame *frame = pointer;
    return frame->file ? g_direct_hash(frame->file) + frame->line : g_direct_hash(frame);
}

static gboolean line_equal(const void *left, const void *right) {
    const struct frame *a = left, *b = right;
    return a == b || (a->file && a->file == b->file && a->line == b->line);
}

/* Groups requests by the source line of their frame number `layer`. Each value in the table is an
 * array of requests. */
static GHashTable *by_line(const GPtrArray *requests, size_t layer) {
    GHashTable *lines =
        g_hash_table_new_full(line_hash, line_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < requests->len; i++) {
        void *frame = (void *)((struct request *)requests->pdata[i])->frames[layer];
        if (!frame) continue;
        GPtrArray *line = g_hash_table_lookup(lines, frame);
        if (!line) g_hash_table_insert(lines, frame, line = g_ptr_array_new());
        g_ptr_array_add(line, requests->pdata[i]);
    }
    return lines;
}

static void *least_size(const GPtrArray *requests) {
    uint64_t least = UINT64_MAX;
    for (guint i = 0; i < requests->len; i++)
        least = MIN(least, ((struct request *)requests->pdata[i])->size);
    return GSIZE_TO_POINTER(least);
}

bool frame_is_small(const struct frame *frame) {
    uint64_t size = function_size_at(frame->address);
    return frame->inlined_in || (size && size <= SMALL_FUNCTION);
}

/* Whether the function at `layer` forwards its callers' requests, by the rule in wrappers.h. All
 * the requests have the same lines in the frames from 0 to `layer`. */
static bool forwards(const GPtrArray *requests, size_t layer) {
    if (requests->len < FEW_CALLERS) return false;
    g_autoptr(GHashTable) callers = by_line(requests, layer + 1);
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) parts = g_hash_table_get_values(callers);
    for (const GList *part = parts; part; part = part->next)
        g_hash_table_add(sizes, least_size(part->data));
    guint caller_count = g_hash_table_size(callers), size_count = g_hash_table_size(sizes);
    if (caller_count >= MANY_CALLERS && size_count >= MANY_SIZES) return true;
    if (!frame_is_small(((struct request *)requests->pdata[0])->frames[layer])) return false;
    if (caller_count >= FEW_CALLERS && size_count >= FEW_SIZES) return true;
    for (const GList *part = parts; part && layer + 1 < LAYERS; part = part->next)
        if (forwards(part->data, layer + 1)) return true;
    return false;
}

static void find_frames(const struct sites *sites, struct request *request, size_t count) {
    struct address stack[SNAPSHOT_MAX_DEPTH];
    size_t depth = site_stack(sites, request->site, stack);
    memset(request->frames, 0, sizeof request->frames);
    if (!(sites->snapshot->process->traits & SNAPSHOT_SEES_GPU) ||
        site_record(sites, request->site)->gpu_kind ||
        !symbols_driver_frame(sites->symbols, stack, depth))
        symbols_game_frames(sites->symbols, stack, depth, request->frames, count);
}

static bool has_several_sizes(const GPtrArray *requests) {
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < requests->len && g_hash_table_size(sizes) < FEW_SIZES; i++)
        g_hash_table_add(sizes, GSIZE_TO_POINTER(((struct request *)requests->pdata[i])->size));
    return g_hash_table_size(sizes) >= FEW_SIZES;
}

/* Callers are looked up only for a line that may be a wrapper's, since that is most of the work. */
static bool is_wrapper(const struct sites *sites, const GPtrArray *requests) {
    if (requests->len < FEW_CALLERS || !has_several_sizes(requests)) return false;
    for (guint i = 0; i < requests->len; i++) {
        struct request *request = requests->pdata[i];
        if (!request->frames[1]) find_frames(sites, request, LAYERS + 1);
    }
    return forwards(requests, 0);
}

/* Runs one round, and returns whether it found any wrapper. A round looks past the wrappers that
 * earlier rounds found. */
static bool find_innermost(const struct sites *sites, const GPtrArray *requests) {
    struct symbols *symbols = sites->symbols;
    for (guint i = 0; i < requests->len; i++) {
        if (i % PROGRESS_STEP == 0) progress_show("looking for wrappers", i, requests->len);
        struct request *request = requests->pdata[i];
        if (!request->frames[0] || !frame_is_game_code(symbols, request->frames[0]))
            find_frames(sites, request, 1);
    }
    g_autoptr(GHashTable) lines = by_line(requests, 0);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, lines);
    for (void *line; g_hash_table_iter_next(&each, NULL, &line);)
        if (is_wrapper(sites, line)) g_ptr_array_add(found, line);
    for (guint i = 0; i < found->len; i++) {
        const GPtrArray *line = found->pdata[i];
        const struct frame *frame = ((struct request *)line->pdata[0])->frames[0];
        g_hash_table_insert(symbols->wrappers, (void *)frame_function(symbols, frame),
                            g_memdup2(&(struct wrapper){frame, line->len}, sizeof(struct wrapper)));
    }
    return found->len;
}

void wrappers_find(const struct sites *sites) {
    const struct snapshot *snapshot = sites->snapshot;
    struct request *all = g_new0(struct request, snapshot->sites.count + 1);
    EACH(block, snapshot->blocks) {
        uint64_t *size = &all[site_slot(snapshot, block->site)].size;
        if (block->size && (!*size || block->size < *size)) *size = block->size;
    }
    EACH(account, snapshot->accounts) {
        uint64_t *size = &all[site_slot(snapshot, account->site)].size;
        if (!*size && account->total.calls) *size = account->total.bytes / account->total.calls;
    }
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    for (uint32_t site = 0; site < snapshot->sites.count; site++) {
        all[site].site = site;
        if (all[site].size && !site_record(sites, site)->file)
            g_ptr_array_add(requests, &all[site]);
    }
    for (int round = 0; round < MOST_ROUNDS && find_innermost(sites, requests); round++) {
    }
    progress_clear();
    g_free(all);
}

static int busiest_first(const void *left, const void *right) {
    const struct wrapper *a = *(struct wrapper *const *)left, *b = *(struct wrapper *const *)right;
    if (a->stacks != b->stacks) return a->stacks < b->stacks ? 1 : -1;
    return (a->frame->address.offset > b->frame->address.offset) -
           (a->frame->address.offset < b->frame->address.offset);
}

GPtrArray *wrappers_list(const struct symbols *symbols) {
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, symbols->wrappers);
    for (void *wrapper; g_hash_table_iter_next(&each, NULL, &wrapper);)
        g_ptr_array_add(list, wrapper);
    g_ptr_array_sort(list, busiest_first);
    return list;
}

void wrapper_add_name(GString *text, const struct wrapper *wrapper) {
    if (wrapper->frame->short_function)
        g_string_append(text, wrapper->frame->short_function);
    else
        origin_add_file(text, (struct origin){.frame = wrapper->frame});
}

void wrappers_add_note(GPtrArray *notes, const struct symbols *symbols) {
    g_autoptr(GPtrArray) list = wrappers_list(symbols);
    if (!list->len) return;
    GString *note = g_string_new(NULL);
    g_string_printf(note, "Looked past %u likely allocation wrapper%s: ", list->len,
                    plural(list->len));
    for (guint i = 0; i < MIN(list->len, NAMED_IN_A_NOTE); i++)
        wrapper_add_name(g_string_append(note, i ? ", " : ""), list->pdata[i]);
    g_string_append(note, list->len > NAMED_IN_A_NOTE ? " and others." : ".");
    g_ptr_array_add(notes, g_string_free(g_string_append(note, " See --no-auto-skip."), false));
}

void wrappers_print_note(const struct symbols *symbols) {
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    wrappers_add_note(notes, symbols);
    if (notes->len) print_message("%s", (char *)notes->pdata[0]);
}
