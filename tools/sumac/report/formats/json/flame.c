#include "report/formats/json.h"

#include "common/progress.h"
#include "report/formats/json_writer.h"
#include "symbols/own_frame.h"

enum {
    MIN_SHARE = 2000, /* a box is kept if it is more than 1/2000 of the whole */
    MAX_LEVELS = 200,
};

enum measure { BYTES, BLOCKS, LOST, GROWTH, MEASURES };

struct path {
    double weights[MEASURES]; /* growth is over all cycles, and may be negative */
    guint first, depth;       /* in `stack_names`, innermost first */
};

struct flame {
    GArray *paths;
    GArray *stack_names; /* of guint: an index into the "names" array */
    GHashTable *numbers; /* 1 + the index of each name, by function or else by frame */
    GString *out;
    bool sites_first;
    double threshold[MEASURES];
};

static void add_name(struct flame *flame, const struct frame *frame) {
    const void *key = frame->short_function ? (const void *)frame->short_function : frame;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(flame->numbers, key));
    if (!number) {
        g_autoptr(GString) name = g_string_new(NULL);
        frame_add_name(name, frame);
        json_text(flame->out, NULL, name->str);
        number = g_hash_table_size(flame->numbers) + 1;
        g_hash_table_insert(flame->numbers, (void *)key, GUINT_TO_POINTER(number));
    }
    number--;
    g_array_append_val(flame->stack_names, number);
}

/* Records a group's stack. Only the game's frames are kept, if the stack has any. */
static void add_path(struct flame *flame, const struct analysis *analysis,
                     const struct group *group, GPtrArray *frames) {
    if (group->key.memory != MEMORY_HEAP) return;
    struct path path = {{(double)group->live.bytes, (double)group->live.blocks,
                         (double)group->lost.bytes, (double)group_growth(analysis, group)},
                        .first = flame->stack_names->len};
    guint own = group_frames(group, frames);
    bool has_game = own < frames->len && frame_is_game_code(analysis->symbols, frames->pdata[own]);
    for (guint i = own; i < frames->len; i++)
        if (!has_game || frame_is_game_code(analysis->symbols, frames->pdata[i]))
            add_name(flame, frames->pdata[i]);
    path.depth = flame->stack_names->len - path.first;
    g_array_append_val(flame->paths, path);
}

/* The name at this level of the tree, or -1 past the end of the path. */
static gint64 name_at(const struct flame *flame, const struct path *path, guint level) {
    if (level >= path->depth) return -1;
    return g_array_index(flame->stack_names, guint,
                         path->first + (flame->sites_first ? level : path->depth - 1 - level));
}

static int by_names(const void *left, const void *right, void *flame) {
    for (guint level = 0;; level++) {
        gint64 a = name_at(flame, left, level), b = name_at(flame, right, level);
        if (a != b || a < 0) return (a > b) - (a < b);
    }
}

/* Adds the box [name, bytes, blocks, lost, growth, child...] for paths that share their first
 * `level` steps, unless it is too thin by every measure. */
static void add_box(struct flame *flame, const char *key, const struct path *paths, guint count,
                    guint level) {
    double weights[MEASURES] = {0};
    bool is_wide = !level;
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        double gains = 0;
        for (guint i = 0; i < count; i++) {
            weights[measure] += paths[i].weights[measure];
            gains += MAX(paths[i].weights[measure], 0);
        }
        if (!level) flame->threshold[measure] = gains / MIN_SHARE;
        is_wide |= weights[measure] > flame->threshold[measure];
    }
    if (!is_wide) return;

    json_token(flame->out, key, "[");
    json_signed(flame->out, NULL, level ? name_at(flame, paths, level - 1) : -1);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        json_decimal(flame->out, NULL, weights[measure]);
    for (guint first = 0, end = 0; first < count && level < MAX_LEVELS; first = end) {
        gint64 name_index = name_at(flame, &paths[first], level);
        while (end < count && name_at(flame, &paths[end], level) == name_index) end++;
        if (name_index >= 0) add_box(flame, NULL, paths + first, end - first, level + 1);
    }
    g_string_append_c(flame->out, ']');
}

static void add_tree(struct flame *flame, bool sites_first) {
    flame->sites_first = sites_first;
    g_array_sort_with_data(flame->paths, by_names, flame);
    add_box(flame, sites_first ? "sites_first" : "callers_first", (struct path *)flame->paths->data,
            flame->paths->len, 0);
}

void json_add_flame(GString *out, const struct analysis *analysis) {
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct path));
    g_autoptr(GArray) stack_names = g_array_new(false, false, sizeof(guint));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct flame flame = {
        .paths = paths, .stack_names = stack_names, .numbers = numbers, .out = out};
    json_token(out, "flame", "{");
    json_token(out, "names", "[");
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        progress_show("building the flame graph", i, analysis->by_stack->len);
        add_path(&flame, analysis, analysis->by_stack->pdata[i], frames);
    }
    for (guint i = 0; i < analysis->owned->len; i++)
        if (group_is_emptied(analysis->owned->pdata[i]))
            add_path(&flame, analysis, analysis->owned->pdata[i], frames);
    g_string_append_c(out, ']');
    add_tree(&flame, false);
    add_tree(&flame, true);
    g_string_append_c(out, '}');
}
