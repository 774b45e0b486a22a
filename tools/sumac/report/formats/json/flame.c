#include "report/formats/json.h"

#include "common/progress.h"
#include "report/formats/json_writer.h"
#include "symbols/own_frame.h"

enum {
    MIN_SHARE = 2000, /* a box is kept if it is more than 1/2000 of the whole */
    MAX_LEVELS = 200,
};

/* Any measure before VARIANCE can give the boxes their widths. VARIANCE is that of BYTES. */
enum measure { BYTES, BLOCKS, LOST, GROWTH, VARIANCE, MEASURES };

struct path {
    double weights[MEASURES]; /* growth is over all cycles, and may be negative */
    guint first, depth;       /* the path's range in `stack_names`, innermost frame first */
    const struct group *row;  /* NULL for an emptied stack that no row counts */
};

enum direction { CALLERS_FIRST, SITES_FIRST, DIRECTIONS };

struct flame {
    /* The same paths for each direction, sorted so that each box's paths are adjacent. */
    GArray *paths[DIRECTIONS];
    GArray *stack_names; /* of guint: an index into the "names" array */
    GHashTable *numbers; /* 1 + the index of each name, by function or else by frame */
    GPtrArray *names;
    enum direction direction; /* of the tree that is being walked */
    double threshold[MEASURES];
};

/* The paths that share their first `level` steps. */
struct box {
    const struct path *paths;
    guint count, level;
    double weights[MEASURES];
};

static void add_name(struct flame *flame, const struct frame *frame) {
    const void *key = frame->short_function ? (const void *)frame->short_function : frame;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(flame->numbers, key));
    if (!number) {
        GString *name = g_string_new(NULL);
        frame_add_name(name, frame);
        g_ptr_array_add(flame->names, g_string_free(name, false));
        number = flame->names->len;
        g_hash_table_insert(flame->numbers, (void *)key, GUINT_TO_POINTER(number));
    }
    number--;
    g_array_append_val(flame->stack_names, number);
}

/* Records a group's stack. Only the game's frames are kept, if the stack has any. */
static void add_path(struct flame *flame, const struct analysis *analysis,
                     const struct group *group, GPtrArray *frames) {
    if (group->key.memory != MEMORY_HEAP) return;
    uint64_t lost = group->row && group_is_apart(analysis, group->row) ? 0 : group->lost.bytes;
    struct path path = {{(double)group->live.bytes, (double)group->live.blocks, (double)lost,
                         (double)group_growth(analysis, group), group->live.variance},
                        .first = flame->stack_names->len,
                        .row = group->row};
    for (enum measure measure = 0; measure < VARIANCE; measure++)
        flame->threshold[measure] += MAX(path.weights[measure], 0) / MIN_SHARE;
    guint own = group_frames(group, frames);
    bool has_game = own < frames->len && frame_is_game_code(analysis->symbols, frames->pdata[own]);
    for (guint i = own; i < frames->len; i++)
        if (!has_game || frame_is_game_code(analysis->symbols, frames->pdata[i]))
            add_name(flame, frames->pdata[i]);
    path.depth = flame->stack_names->len - path.first;
    g_array_append_val(flame->paths[CALLERS_FIRST], path);
}

/* The name at this level of the tree, or -1 past the end of the path. */
static gint64 name_at(const struct flame *flame, const struct path *path, guint level) {
    if (level >= path->depth) return -1;
    return g_array_index(flame->stack_names, guint,
                         path->first +
                             (flame->direction == SITES_FIRST ? level : path->depth - 1 - level));
}

static int by_names(const void *left, const void *right, void *flame) {
    for (guint level = 0;; level++) {
        gint64 a = name_at(flame, left, level), b = name_at(flame, right, level);
        if (a != b || a < 0) return (a > b) - (a < b);
    }
}

struct flame *flame_new(const struct analysis *analysis) {
    struct flame *flame = g_new(struct flame, 1);
    *flame = (struct flame){{g_array_new(false, false, sizeof(struct path))},
                            g_array_new(false, false, sizeof(guint)),
                            g_hash_table_new(NULL, NULL),
                            .names = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        progress_show("building the flame graph", i, analysis->by_stack->len);
        add_path(flame, analysis, analysis->by_stack->pdata[i], frames);
    }
    for (guint i = 0; i < analysis->emptied->len; i++)
        add_path(flame, analysis, analysis->emptied->pdata[i], frames);
    flame->paths[SITES_FIRST] = g_array_copy(flame->paths[CALLERS_FIRST]);
    for (flame->direction = 0; flame->direction < DIRECTIONS; flame->direction++)
        g_array_sort_with_data(flame->paths[flame->direction], by_names, flame);
    return flame;
}

void flame_free(struct flame *flame) {
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        g_array_unref(flame->paths[direction]);
    g_array_unref(flame->stack_names);
    g_hash_table_unref(flame->numbers);
    g_ptr_array_unref(flame->names);
    g_free(flame);
}

static void add_weights(double sum[MEASURES], const double more[MEASURES]) {
    for (enum measure measure = 0; measure < MEASURES; measure++) sum[measure] += more[measure];
}

static struct box box_of(const struct path *paths, guint count, guint level) {
    struct box box = {paths, count, .level = level};
    for (guint i = 0; i < count; i++) add_weights(box.weights, paths[i].weights);
    return box;
}

static struct box root_of(struct flame *flame, enum direction direction) {
    const GArray *paths = flame->paths[flame->direction = direction];
    return box_of((const struct path *)paths->data, paths->len, 0);
}

static bool is_wide(const struct flame *flame, const struct box *box) {
    for (enum measure measure = 0; measure < VARIANCE; measure++)
        if (box->weights[measure] > flame->threshold[measure]) return true;
    return false;
}

/* Returns the children that are wide enough to draw. `rest`, if given, gets the other paths. */
static GArray *children_of(const struct flame *flame, const struct box *box, GArray *rest) {
    GArray *children = g_array_new(false, false, sizeof(struct box));
    for (guint first = 0, end = 0; first < box->count; first = end) {
        gint64 name = name_at(flame, &box->paths[first], box->level);
        while (end < box->count && name_at(flame, &box->paths[end], box->level) == name) end++;
        struct box child = box_of(box->paths + first, end - first, box->level + 1);
        if (name >= 0 && box->level < MAX_LEVELS && is_wide(flame, &child))
            g_array_append_val(children, child);
        else if (rest)
            g_array_append_vals(rest, child.paths, child.count);
    }
    return children;
}

static void want_heaviest(const struct flame *flame, const struct box *box, bool *wanted) {
    for (enum measure measure = 0; measure < VARIANCE; measure++) {
        if (box->weights[measure] <= flame->threshold[measure]) continue;
        const struct path *heaviest = box->paths;
        for (guint i = 1; i < box->count; i++)
            if (box->paths[i].weights[measure] > heaviest->weights[measure])
                heaviest = &box->paths[i];
        if (heaviest->row) wanted[heaviest->row->rank] = true;
    }
    g_autoptr(GArray) children = children_of(flame, box, NULL);
    for (guint i = 0; i < children->len; i++)
        want_heaviest(flame, &g_array_index(children, struct box, i), wanted);
}

void flame_want_rows(struct flame *flame, bool *wanted) {
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        struct box root = root_of(flame, direction);
        want_heaviest(flame, &root, wanted);
    }
}

static void write_weights(GString *out, const double weights[MEASURES]) {
    for (enum measure measure = 0; measure < MEASURES; measure++)
        json_decimal(out, NULL, weights[measure]);
}

static gint64 rank_of(const struct path *path) {
    return path->row ? (gint64)path->row->rank : -1;
}

static int by_rank(const void *left, const void *right) {
    return (rank_of(left) > rank_of(right)) - (rank_of(left) < rank_of(right));
}

/* Writes [rank, measure...] for each row that is in the file and has some of these paths. */
static void write_shares(GString *out, GArray *paths, const bool *in_file) {
    g_array_sort(paths, by_rank);
    const struct path *at = (const struct path *)paths->data;
    json_token(out, NULL, "[");
    for (guint first = 0, end = 0; first < paths->len; first = end) {
        while (end < paths->len && at[end].row == at[first].row) end++;
        if (!at[first].row || !in_file[at[first].row->rank]) continue;
        struct box share = box_of(at + first, end - first, 0);
        json_token(out, NULL, "[");
        json_unsigned(out, NULL, at[first].row->rank + 1);
        write_weights(out, share.weights);
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, ']');
}

/* Writes [name, measure..., shares, child...]. The shares cover only the paths that are in no
 * child. */
static void write_box(GString *out, const char *key, const struct flame *flame,
                      const struct box *box, const bool *in_file) {
    g_autoptr(GArray) rest = g_array_new(false, false, sizeof(struct path));
    g_autoptr(GArray) children = children_of(flame, box, rest);
    json_token(out, key, "[");
    json_signed(out, NULL, box->level ? name_at(flame, box->paths, box->level - 1) : -1);
    write_weights(out, box->weights);
    write_shares(out, rest, in_file);
    for (guint i = 0; i < children->len; i++)
        write_box(out, NULL, flame, &g_array_index(children, struct box, i), in_file);
    g_string_append_c(out, ']');
}

void json_add_flame(GString *out, struct flame *flame, const bool *in_file) {
    json_token(out, "flame", "{");
    json_texts(out, "names", flame->names);
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        struct box root = root_of(flame, direction);
        write_box(out, direction == SITES_FIRST ? "sites_first" : "callers_first", flame, &root,
                  in_file);
    }
    g_string_append_c(out, '}');
}
