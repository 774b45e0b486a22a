/* A gzipped profile.proto, with a sample for each stack. The few messages are encoded here, which
 * is less code than the glue for a protobuf library and its generator. */
#include "report/formats.h"

#include "common/progress.h"
#include "common/text.h"
#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "report/warning.h"

#define ZLIB_CONST
#include <zlib.h>

/* Field numbers. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    TIME = 9,
    PERIOD_TYPE = 11,
    PERIOD,
    COMMENT,
    DEFAULT_TYPE
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { GPU_SPACE = 6, MAPPED_SPACE, VALUES }; /* VALUES is the count of sample types */
enum { VARINT = 0, LENGTH_DELIMITED = 2, GZIP_WINDOW = 15 + 16, BUFFER_SIZE = 1 << 16 };

struct profile {
    const struct analysis *analysis;
    FILE *out;
    z_stream gzip;
    GString *pending; /* whole fields of the profile, not compressed yet */
    /* These tables give ids, counted from 1. Their keys are, in order: the text, the module, the
     * innermost frame, and the function's name and file. */
    GHashTable *strings, *mappings, *locations, *functions;
};

static void add_varint(GString *message, uint64_t value) {
    for (; value >= 0x80; value >>= 7) g_string_append_c(message, (char)(value | 0x80));
    g_string_append_c(message, (char)value);
}

static void add_number(GString *message, unsigned field, uint64_t value) {
    add_varint(message, field << 3 | VARINT);
    add_varint(message, value);
}

/* Adds `part` as a length-delimited field, and empties it for reuse. */
static void add_part(GString *message, unsigned field, GString *part) {
    add_varint(message, field << 3 | LENGTH_DELIMITED);
    add_varint(message, part->len);
    g_string_append_len(message, part->str, (gssize)part->len);
    g_string_truncate(part, 0);
}

static void compress_pending(struct profile *profile, int flush) {
    Bytef buffer[BUFFER_SIZE];
    profile->gzip.next_in = (const Bytef *)profile->pending->str;
    profile->gzip.avail_in = (uInt)profile->pending->len;
    do {
        profile->gzip.next_out = buffer;
        profile->gzip.avail_out = sizeof buffer;
        deflate(&profile->gzip, flush);
        fwrite(buffer, 1, sizeof buffer - profile->gzip.avail_out, profile->out);
    } while (!profile->gzip.avail_out);
    g_string_truncate(profile->pending, 0);
}

static guint number_in(GHashTable *table, const void *key) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static guint add_to(GHashTable *table, void *key) {
    guint number = g_hash_table_size(table) + 1;
    g_hash_table_insert(table, key, GUINT_TO_POINTER(number));
    return number;
}

/* pprof prints names as they are, so they are made safe for a terminal here. */
static guint string_index(struct profile *profile, const char *text) {
    guint number = number_in(profile->strings, text);
    if (number) return number - 1;
    g_autofree char *safe = safe_text(text);
    g_autoptr(GString) bytes = g_string_new(safe);
    add_part(profile->pending, STRING, bytes);
    return add_to(profile->strings, g_strdup(text)) - 1;
}

static guint mapping_id(struct profile *profile, struct module *module) {
    guint id = number_in(profile->mappings, module);
    if (id || !module) return id;
    id = add_to(profile->mappings, module);
    g_autoptr(GString) mapping = g_string_new(NULL);
    add_number(mapping, MAPPING_ID, id);
    add_number(mapping, MAPPING_LIMIT, INT64_MAX);
    add_number(mapping, MAPPING_FILE, string_index(profile, module->path));
    add_number(mapping, MAPPING_BUILD_ID, string_index(profile, module->build_id));
    add_number(mapping, MAPPING_HAS_FUNCTIONS, true);
    add_part(profile->pending, MAPPING, mapping);
    return id;
}

static guint function_id(struct profile *profile, const struct frame *frame) {
    g_autoptr(GString) name = g_string_new(NULL);
    frame_add_name(name, frame);
    guint name_index = string_index(profile, name->str);
    guint file_index = string_index(profile, frame->file ? frame->file : "");
    g_autofree char *key = g_strdup_printf("%u %u", name_index, file_index);
    guint id = number_in(profile->functions, key);
    if (id) return id;
    id = add_to(profile->functions, g_steal_pointer(&key));
    g_autoptr(GString) function = g_string_new(NULL);
    add_number(function, FUNCTION_ID, id);
    add_number(function, FUNCTION_NAME, name_index);
    add_number(function, FUNCTION_FILE, file_index);
    add_part(profile->pending, FUNCTION, function);
    return id;
}

static guint location_id(struct profile *profile, const struct frame *innermost) {
    guint id = number_in(profile->locations, innermost);
    if (id) return id;
    id = add_to(profile->locations, (void *)innermost);
    g_autoptr(GString) location = g_string_new(NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    add_number(location, LOCATION_ID, id);
    add_number(location, LOCATION_MAPPING, mapping_id(profile, innermost->address.module));
    add_number(location, LOCATION_ADDRESS, innermost->address.offset - 1);
    for (const struct frame *frame = innermost; frame; frame = frame->inlined_in) {
        add_number(line, LINE_FUNCTION, function_id(profile, frame));
        add_number(line, LINE_NUMBER, frame->line);
        add_part(location, LOCATION_LINE, line);
    }
    add_part(profile->pending, LOCATION, location);
    return id;
}

/* A label and a sample type are both a pair of strings. */
static void add_pair(struct profile *profile, GString *message, unsigned field, const char *first,
                     const char *second) {
    if (!second) return;
    g_autoptr(GString) pair = g_string_new(NULL);
    add_number(pair, LABEL_KEY, string_index(profile, first));
    add_number(pair, LABEL_TEXT, string_index(profile, second));
    add_part(message, field, pair);
}

/* The stack starts at the game's own frame, so that pprof's "flat" column is the game's lines. */
static void add_stack_and_values(struct profile *profile, GString *sample, const GPtrArray *frames,
                                 guint own, const uint64_t values[VALUES]) {
    g_autoptr(GString) packed = g_string_new(NULL);
    for (guint i = own; i < frames->len; i++)
        if (i == own || !((struct frame *)frames->pdata[i - 1])->inlined_in)
            add_varint(packed, location_id(profile, frames->pdata[i]));
    add_part(sample, SAMPLE_LOCATIONS, packed);
    for (size_t i = 0; i < VALUES; i++) add_varint(packed, values[i]);
    add_part(sample, SAMPLE_VALUES, packed);
}

/* Adds separate samples for all that was allocated since tracking began. Accounts are not kept by
 * heap, so a report with --heap has no such samples. */
static void add_accounts(struct profile *profile, GPtrArray *frames) {
    const struct analysis *analysis = profile->analysis;
    const struct snapshot *snapshot = analysis->snapshot;
    if (analysis->filter.heaps) return;
    g_autoptr(Selection) selection =
        selection_new(analysis->sites, &analysis->filter, analysis->suppressions, false);
    g_autoptr(GString) sample = g_string_new(NULL);
    EACH(account, snapshot->accounts) {
        if (site_memory(snapshot, account->site) != MEMORY_HEAP ||
            !selection_takes_site(selection, account->site, account->tag, (struct tally){0}))
            continue;
        guint own = site_frames(analysis->sites, account->site,
                                analysis_origin(analysis, account->site), frames);
        add_stack_and_values(
            profile, sample, frames, own,
            (uint64_t[VALUES]){0, 0, 0, 0, account->total.calls, account->total.bytes});
        if (account->tag != SNAPSHOT_NONE)
            add_pair(profile, sample, SAMPLE_LABEL, "tag",
                     snapshot_text(snapshot, snapshot->tags.at[account->tag].name));
        add_part(profile->pending, SAMPLE, sample);
        if (profile->pending->len > BUFFER_SIZE) compress_pending(profile, Z_NO_FLUSH);
    }
}

static void add_sample(struct profile *profile, const struct group *group, GPtrArray *frames) {
    const struct analysis *analysis = profile->analysis;
    g_autoptr(GString) sample = g_string_new(NULL);
    guint own = group_frames(group, frames);
    uint64_t in_heap[VALUES] = {group->live.blocks, group->live.bytes, group->lost.bytes,
                                (uint64_t)group_growth_per_cycle(analysis, group)};
    uint64_t apart[VALUES] = {0};
    apart[group->key.memory == MEMORY_GPU ? GPU_SPACE : MAPPED_SPACE] = group->live.bytes;
    add_stack_and_values(profile, sample, frames, own,
                         group->key.memory == MEMORY_HEAP ? in_heap : apart);
    add_pair(profile, sample, SAMPLE_LABEL, "kind", group_kind(group));
    add_pair(profile, sample, SAMPLE_LABEL, "trend", trend_name(group));
    add_pair(profile, sample, SAMPLE_LABEL, "verdict", verdict_name(group));
    add_pair(profile, sample, SAMPLE_LABEL, "class", group->class_name);
    add_pair(profile, sample, SAMPLE_LABEL, "tag", group->key.tag);
    add_part(profile->pending, SAMPLE, sample);
}

static void add_preamble(struct profile *profile) {
    const struct snapshot *snapshot = profile->analysis->snapshot;
    string_index(profile, "");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "inuse_objects", "count");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "inuse_space", "bytes");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "lost_space", "bytes");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "growth_per_cycle", "bytes");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "alloc_objects", "count");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "alloc_space", "bytes");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "gpu_space", "bytes");
    add_pair(profile, profile->pending, SAMPLE_TYPE, "mapped_space", "bytes");
    add_number(profile->pending, DEFAULT_TYPE, string_index(profile, "inuse_space"));
    add_number(profile->pending, COMMENT, string_index(profile, profile->analysis->scope));
    g_autoptr(GPtrArray) notes = analysis_warnings(profile->analysis);
    coverage_add_notes(notes, snapshot, profile->analysis->filter.after, true);
    wrappers_add_note(notes, profile->analysis->symbols);
    for (guint i = 0; i < notes->len; i++)
        add_number(profile->pending, COMMENT, string_index(profile, notes->pdata[i]));
    /* As in Go's heap profiles, the values are already scaled, and the period is only for
     * information. */
    add_pair(profile, profile->pending, PERIOD_TYPE, "space", "bytes");
    add_number(profile->pending, PERIOD,
               analysis_is_estimated(profile->analysis) ? snapshot->process->sample_interval : 1);
    add_number(profile->pending, TIME, snapshot->process->taken_ns);
    /* pprof assumes that the first mapping is the main program. */
    for (size_t i = 0; i < snapshot->modules.count; i++)
        if (snapshot->modules.at[i].traits & SNAPSHOT_MODULE_PROGRAM)
            mapping_id(profile, profile->analysis->sites->modules[i]);
}

void write_pprof(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct profile profile = {analysis, out, {0}, pending, strings, mappings, locations, functions};
    if (deflateInit2(&profile.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("no memory to compress the profile");

    add_preamble(&profile);
    guint count = layout_count(layout, analysis->by_stack, G_MAXUINT);
    for (guint i = 0; i < count && !ferror(out); i++) {
        progress_show("writing the profile", i, count);
        add_sample(&profile, analysis->by_stack->pdata[i], frames);
        if (pending->len > BUFFER_SIZE) compress_pending(&profile, Z_NO_FLUSH);
    }
    add_accounts(&profile, frames);
    compress_pending(&profile, Z_FINISH);
    deflateEnd(&profile.gzip);
}
