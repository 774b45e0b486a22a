/* The flame graphs cover every group, however many, but leave out boxes too thin to zoom to. */
#include "report/formats/json.h"

#include "common/common.h"

enum { THINNEST = 2000, DEEPEST = 200 };

enum measure { BYTES, BLOCKS, LOST, GROWTH, MEASURES };

struct path {
    uint64_t weights[MEASURES];
    guint first, depth; /* in `steps`, innermost first */
};

struct flame {
    GArray *paths;
    GArray *steps;       /* of guint: an index into `names` */
    GHashTable *numbers; /* by function, or by frame if it has none: 1 + that index */
    json_t *names;
    bool sites_first;
    uint64_t least[MEASURES];
};

static void add_step(struct flame *flame, const struct frame *frame) {
    const void *key = frame->short_function ? (const void *)frame->short_function : frame;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(flame->numbers, key));
    if (!number) {
        g_autoptr(GString) name = g_string_new(NULL);
        frame_add_name(name, frame);
        json_array_append_new(flame->names, json_text(name->str));
        number = (guint)json_array_size(flame->names);
        g_hash_table_insert(flame->numbers, (void *)key, GUINT_TO_POINTER(number));
    }
    number--;
    g_array_append_val(flame->steps, number);
}

/* Only the game's frames are kept, if the stack has any. */
static void add_path(struct flame *flame, const struct analysis *analysis,
                     const struct group *group, GPtrArray *frames) {
    int64_t growth = group_growth_per_cycle(analysis, group);
    struct path path = {
        {group->live.bytes, group->live.blocks, group->lost.bytes, (uint64_t)MAX(growth, 0)},
        .first = flame->steps->len};
    guint own = group_frames(analysis, group, frames);
    bool has_game = own < frames->len && frame_is_the_games(analysis->symbols, frames->pdata[own]);
    for (guint i = own; i < frames->len; i++)
        if (!has_game || frame_is_the_games(analysis->symbols, frames->pdata[i]))
            add_step(flame, frames->pdata[i]);
    path.depth = flame->steps->len - path.first;
    g_array_append_val(flame->paths, path);
}

/* -1 past the end of the path. */
static gint64 step_at(const struct flame *flame, const struct path *path, guint level) {
    if (level >= path->depth) return -1;
    return g_array_index(flame->steps, guint,
                         path->first + (flame->sites_first ? level : path->depth - 1 - level));
}

static int by_steps(const void *left, const void *right, void *flame) {
    for (guint level = 0;; level++) {
        gint64 a = step_at(flame, left, level), b = step_at(flame, right, level);
        if (a != b || a < 0) return (a > b) - (a < b);
    }
}

/* [name, bytes, blocks, lost, growth, child...] for paths that agree on their first `level` steps;
 * NULL if it is too thin. */
static json_t *box(struct flame *flame, const struct path *paths, guint count, guint level) {
    uint64_t weights[MEASURES] = {0};
    bool is_wide = !level;
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        for (guint i = 0; i < count; i++) weights[measure] += paths[i].weights[measure];
        if (!level) flame->least[measure] = weights[measure] / THINNEST;
        is_wide |= weights[measure] > flame->least[measure];
    }
    if (!is_wide) return NULL;

    json_t *array = json_array();
    json_array_append_new(array, json_integer(level ? step_at(flame, paths, level - 1) : -1));
    for (enum measure measure = 0; measure < MEASURES; measure++)
        json_array_append_new(array, json_count(weights[measure]));
    for (guint first = 0, end = 0; first < count && level < DEEPEST; first = end) {
        gint64 step = step_at(flame, &paths[first], level);
        while (end < count && step_at(flame, &paths[end], level) == step) end++;
        json_t *child = step < 0 ? NULL : box(flame, paths + first, end - first, level + 1);
        if (child) json_array_append_new(array, child);
    }
    return array;
}

static json_t *tree(struct flame *flame, bool sites_first) {
    flame->sites_first = sites_first;
    g_array_sort_with_data(flame->paths, by_steps, flame);
    return box(flame, (struct path *)flame->paths->data, flame->paths->len, 0);
}

json_t *json_flame(const struct analysis *analysis) {
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct path));
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(guint));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct flame flame = {
        .paths = paths, .steps = steps, .numbers = numbers, .names = json_array()};
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        progress_show("building the flame graph", i, analysis->by_stack->len);
        add_path(&flame, analysis, analysis->by_stack->pdata[i], frames);
    }
    json_t *callers_first = tree(&flame, false), *sites_first = tree(&flame, true);
    return json_pack("{so so so}", "names", flame.names, "callers_first", callers_first,
                     "sites_first", sites_first);
}
