#include "report/views/comparison/functions.h"

#include <inttypes.h>
#include <math.h>

static bool is_in_both(const struct sites *const both[SIDES], const struct module *module) {
    int found = 0;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct sites *sites = both[side];
        size_t i = 0, count = sites->snapshot->modules.count;
        while (i < count && strcmp(sites->modules[i]->build_id, module->build_id) != 0) i++;
        found += i < count;
    }
    return *module->build_id && found == SIDES;
}

/* Appends a function's name without the numbers that a compiler gives to lambdas, unnamed types and
 * clones, since adding one of those renumbers the rest. The pattern covers the forms of gcc, clang
 * and Rust. */
static void add_without_numbers(GString *key, const char *function) {
    static GRegex *numbers;
    if (!numbers)
        numbers = g_regex_new("#\\d+(?=\\})|(?<=\\$_)\\d+|(?<='lambda|'unnamed)\\d+|\\.\\d+\\b",
                              G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(numbers, function, -1, 0, "", 0, NULL);
    g_string_append(key, plain ?: function);
}

/* Returns a key that is equal for sites that match. The caller frees it. Code with no names matches
 * by its offset if both runs have the same build of its module. Otherwise it matches only by its
 * module, and `*is_unnamed` is set. */
static char *matching_key(const struct sites *const sites[SIDES], struct origin origin,
                          bool *is_unnamed) {
    const struct frame *frame = origin.frame;
    const struct module *module = frame ? frame->address.module : NULL;
    GString *key = g_string_new(
        origin.file ? strrchr(origin.file, '/') ? strrchr(origin.file, '/') + 1 : origin.file : "");
    g_string_append_printf(key, "\n%s\n", origin.gpu_kind ?: "");
    *is_unnamed = false;
    if (frame && frame->short_function)
        add_without_numbers(key, frame->short_function);
    else if (!origin.file && module && is_in_both(sites, module))
        g_string_append_printf(key, "%s+%" PRIx64, module->build_id, frame->address.offset);
    else if ((*is_unnamed = !origin.file && module))
        g_string_append_printf(key, "\n%s", module->is_program ? "" : module->name);
    return g_string_free(key, false);
}

static bool has_lines_in(const struct sites *sites, const struct module *module) {
    for (size_t i = 0; i < sites->snapshot->modules.count; i++) {
        const struct module *other = sites->modules[i];
        bool is_same = module->is_program ? other->is_program : !strcmp(other->name, module->name);
        if (is_same && other->state == MODULE_HAS_LINES) return true;
    }
    return false;
}

static bool lacks_names(const struct sites *const sites[SIDES], enum side side,
                        const struct module *module) {
    if (is_in_both(sites, module)) return false;
    if (module->state == MODULE_NO_LINES)
        return has_lines_in(sites[side == OLD ? NEW : OLD], module);
    return module->state == MODULE_MISSING || module->state == MODULE_CHANGED;
}

void matching_warn(const struct sites *const sites[SIDES], GPtrArray *warnings) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (enum side side = OLD; side < SIDES; side++)
        for (size_t i = 0; i < sites[side]->snapshot->modules.count; i++)
            if (lacks_names(sites, side, sites[side]->modules[i]))
                advise_on_module(warnings, seen, sites[side]->modules[i]);
}

void matching_advise(const struct sites *const sites[SIDES], enum side side, GPtrArray *notes) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < sites[side]->snapshot->modules.count; i++)
        if (!is_in_both(sites, sites[side]->modules[i]))
            advise_on_module(notes, seen, sites[side]->modules[i]);
}

/* The stack of a line that has the highest weight so far. */
struct heaviest {
    struct source source;
    double weight;
};

struct line_of_run {
    uint64_t place;    /* the line number, or without one the offset in the module */
    double first_live; /* bytes, in the run's first snapshot */
    /* The remaining fields describe the run's last snapshot. */
    struct amounts amounts;
    struct heaviest in_all, in_lost;
};

#define EACH_LINE(line, function, side)                                                            \
    for (struct line_of_run * (line) = (void *)(function)->lines[side]->data,                      \
                              *line##_end = (line) ? (line) + (function)->lines[side]->len : NULL; \
         (line) != line##_end; (line)++)

void function_free(void *function) {
    for (enum side side = OLD; side < SIDES; side++)
        g_array_unref(((struct function *)function)->lines[side]);
    g_free(function);
}

static struct function *function_new(bool is_unnamed) {
    struct function *function = g_new0(struct function, 1);
    function->is_unnamed = is_unnamed;
    for (enum side side = OLD; side < SIDES; side++)
        function->lines[side] = g_array_new(false, false, sizeof(struct line_of_run));
    return function;
}

/* Finds or adds the function's line. A module with no names has thousands of offsets, so it counts
 * as one line. */
static struct line_of_run *line_for(struct function *function, enum side side,
                                    struct origin origin) {
    uint64_t place = origin.file                             ? origin.line
                     : origin.frame && !function->is_unnamed ? origin.frame->address.offset
                                                             : 0;
    EACH_LINE(line, function, side) {
        if (line->place == place) return line;
    }
    GArray *lines =
        g_array_append_vals(function->lines[side], &(struct line_of_run){.place = place}, 1);
    return &g_array_index(lines, struct line_of_run, lines->len - 1);
}

static double weight_of(const struct amounts *amounts) {
    double weight = 0;
    for (enum measure measure = 0; measure < LOST; measure++) weight += amounts->of[measure];
    return weight;
}

static void offer(struct heaviest *heaviest, struct source source, double weight) {
    if (weight > heaviest->weight) *heaviest = (struct heaviest){source, weight};
}

static void match_sites(struct comparison *comparison, enum side side, const struct sites *sites,
                        GHashTable *by_key) {
    for (size_t slot = 0, count = sites->snapshot->sites.count; slot <= count; slot++) {
        const struct amounts *amounts = &comparison->runs[side].sites[slot];
        double weight = weight_of(amounts);
        if (weight + amounts->of[MADE] + amounts->of[LIVE_BLOCKS] <= 0) continue;
        uint32_t site = slot < count ? (uint32_t)slot : SNAPSHOT_NONE;
        struct source source = {sites, site, 1, site_origin(sites, site)};
        bool is_unnamed;
        char *key = matching_key(comparison->sites, source.origin, &is_unnamed);
        struct function *function = g_hash_table_lookup(by_key, key);
        if (!function) g_ptr_array_add(comparison->functions, function = function_new(is_unnamed));
        g_hash_table_insert(by_key, key, function);
        struct line_of_run *line = line_for(function, side, source.origin);
        offer(&line->in_all, source, weight);
        offer(&line->in_lost, source, amounts->of[LOST]);
        amounts_add(&line->amounts, amounts);
        amounts_add(&function->amounts[side], amounts);
        comparison->has_unnamed |= is_unnamed && side == NEW && weight > 0;
    }
}

/* Records snapshot `index` in the function's course. Unless that is the run's last snapshot, it
 * also clears the function's amounts for the next. */
static void follow_course(struct function *function, enum side side, guint index, bool is_last) {
    struct course *course = &function->courses[side];
    double live = function->amounts[side].of[LIVE];
    if (index == 0) course->first = live, course->first_made = function->amounts[side].of[MADE];
    if (index == 1) course->second = live;
    course->rises += index && live > course->last;
    course->last = live;
    if (is_last) return;
    function->amounts[side] = (struct amounts){0};
    EACH_LINE(line, function, side)
    *line = (struct line_of_run){line->place,
                                 .first_live = index ? line->first_live : line->amounts.of[LIVE]};
}

void functions_measure(struct comparison *comparison, const struct analysis *analysis,
                       bool by_frames) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint at = 0; at < analysis->snapshots->len; at++) {
        const struct sites *sites = analysis->snapshots->pdata[at];
        enum side side = at < comparison->counts[OLD] ? OLD : NEW;
        guint index = side == OLD ? at : at - comparison->counts[OLD];
        bool is_last = index + 1 == comparison->counts[side];
        comparison->runs[side] = measures_take(
            analysis, sites, comparison->has_profiles && snapshot_profile(sites->snapshot),
            by_frames && is_last);
        match_sites(comparison, side, sites, by_key);
        g_clear_pointer(&comparison->runs[side].sites, g_free);
        for (guint i = 0; i < comparison->functions->len; i++)
            follow_course(comparison->functions->pdata[i], side, index, is_last);
    }
}

struct source function_changed_line(const struct function *function, enum side side,
                                    enum measure measure) {
    struct heaviest best = {.weight = -1};
    EACH_LINE(line, function, side) {
        double amount = line->amounts.of[measure], distance = amount;
        EACH_LINE(other, function, !side)
        distance = fmin(distance, fabs(amount - other->amounts.of[measure]));
        if (amount > 0) offer(&best, line->in_all.source, distance);
    }
    return best.source;
}

struct source function_grown_line(const struct function *function, enum side side) {
    struct heaviest best = {.weight = -INFINITY};
    EACH_LINE(line, function, side) {
        double live = line->amounts.of[LIVE];
        if (live > 0) offer(&best, line->in_all.source, live - line->first_live);
    }
    return best.source;
}

struct source function_losing_line(const struct function *function, enum side side) {
    struct heaviest best = {0};
    EACH_LINE(line, function, side) offer(&best, line->in_lost.source, line->amounts.of[LOST]);
    return best.source;
}
