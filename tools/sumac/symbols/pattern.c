#include "symbols/pattern.h"

#include "binary/names.h"
#include "common/messages.h"

#include <string.h>

struct pattern {
    enum pattern_kind kind;
    char *text;
    GPatternSpec *glob;
    uint64_t offset; /* the only return address that it matches in a module, or 0 */
};

static const char *const kind_names[] = {
    [PATTERN_ANY] = "any",       [PATTERN_FUNCTION] = "function", [PATTERN_FILE] = "file",
    [PATTERN_MODULE] = "module", [PATTERN_LEAK] = "leak",         [PATTERN_TITLE] = "Memcheck"};

/* Cuts the offset from MODULE+0xOFFSET, which is how a site with no line is shown. */
static uint64_t take_offset(GString *text) {
    const char *plus = strrchr(text->str, '+');
    guint64 offset = 0;
    if (plus && !g_ascii_strncasecmp(plus, "+0x", 3) &&
        g_ascii_string_to_unsigned(plus + 3, 16, 1, G_MAXUINT64, &offset, NULL))
        g_string_truncate(text, (gsize)(plus - text->str));
    return offset;
}

/* Turns a LeakSanitizer pattern into a glob. LeakSanitizer ignores whatever follows a $. */
static GString *glob_for_part(const char *text) {
    GString *glob = g_string_new(*text == '^' ? "" : "*");
    text += *text == '^';
    g_string_append_len(glob, text, (gssize)strcspn(text, "$"));
    return g_string_append(glob, strchr(text, '$') ? "" : "*");
}

static GString *glob_for_end(enum pattern_kind kind, const char *text, uint64_t *offset) {
    GString *glob = g_string_new(text);
    *offset = kind == PATTERN_FUNCTION || kind == PATTERN_FILE ? 0 : take_offset(glob);
    if (g_str_has_prefix(text, "./") || g_str_has_prefix(text, "::")) g_string_erase(glob, 0, 2);
    if (g_str_has_suffix(text, "/")) g_string_append_c(glob, '*');
    /* Function names are matched without their parameters. */
    if (g_str_has_suffix(text, "()") && !g_str_has_suffix(text, "operator()"))
        g_string_truncate(glob, glob->len - 2);
    return glob;
}

struct pattern *pattern_new(enum pattern_kind kind, const char *text) {
    uint64_t offset = 0;
    GString *glob = kind >= PATTERN_LEAK ? glob_for_part(text) : glob_for_end(kind, text, &offset);
    struct pattern *pattern = g_new(struct pattern, 1);
    pattern->kind = offset ? PATTERN_MODULE : kind;
    pattern->offset = offset;
    pattern->text = g_strconcat(kind_names[kind], *text == ':' ? ": " : ":", text, NULL);
    pattern->glob = g_pattern_spec_new(glob->str);
    g_string_free(glob, true);
    return pattern;
}

/* Returns the text after "KIND:", or NULL. A double colon is a C++ scope, as in file::open. */
static const char *after_kind(const char *text, enum pattern_kind kind) {
    size_t length = strlen(kind_names[kind]);
    if (g_ascii_strncasecmp(text, kind_names[kind], length) != 0) return NULL;
    text += length + strspn(text + length, " \t");
    if (text[0] != ':' || text[1] == ':') return NULL;
    return text + 1 + strspn(text + 1, " \t");
}

struct pattern *pattern_parse(const char *text, bool needs_kind, GError **error) {
    if (!g_utf8_validate(text, -1, NULL)) {
        fail_with(error, "is not UTF-8 text");
        return NULL;
    }
    for (enum pattern_kind kind = PATTERN_ANY; kind <= (needs_kind ? PATTERN_LEAK : PATTERN_MODULE);
         kind++) {
        const char *rest = after_kind(text, kind);
        if (!rest) continue;
        if (*rest) return pattern_new(kind, rest);
        fail_with(error, "has no pattern after the colon");
        return NULL;
    }
    if (!needs_kind) return pattern_new(PATTERN_ANY, text);
    fail_with(
        error,
        "must start with function:, file:, module: or any:, or be LeakSanitizer's or Valgrind's");
    return NULL;
}

void pattern_free(void *pattern) {
    struct pattern *self = pattern;
    g_pattern_spec_free(self->glob);
    g_free(self->text);
    g_free(self);
}

const char *pattern_text(const struct pattern *pattern) {
    return pattern->text;
}

enum pattern_kind pattern_kind(const struct pattern *pattern) {
    return pattern->kind;
}

static bool matches_whole(const struct pattern *pattern, const char *name) {
    return name && *name && g_utf8_validate(name, -1, NULL) &&
           g_pattern_spec_match_string(pattern->glob, name);
}

/* The frame's function with its parameters. Every LeakSanitizer rule needs this, so it is
 * cached. */
static const char *signature_of(const struct frame *frame) {
    static GHashTable *known;
    if (!frame->symbol) return frame->function;
    if (!known) known = g_hash_table_new(g_str_hash, g_str_equal);
    char *signature = g_hash_table_lookup(known, frame->symbol);
    if (!signature)
        g_hash_table_insert(known, g_strdup(frame->symbol),
                            signature = name_with_parameters(frame->symbol));
    return signature;
}

static bool matches_end(const struct pattern *pattern, const char *name, const char *separator) {
    if (!name) return false;
    g_autofree char *valid = g_utf8_validate(name, -1, NULL) ? NULL : g_utf8_make_valid(name, -1);
    if (valid) name = valid;
    while (!g_pattern_spec_match_string(pattern->glob, name)) {
        name = strstr(name, separator);
        if (!name) return false;
        name += strlen(separator);
    }
    return true;
}

static bool applies_to(const struct pattern *pattern, enum pattern_kind kind) {
    return pattern->kind == kind || pattern->kind == PATTERN_ANY;
}

/* libGL.so.1.7 is also tried as libGL.so.1, libGL.so and libGL. */
static bool names_module(const struct pattern *pattern, const struct module *module) {
    if (!module || !applies_to(pattern, PATTERN_MODULE)) return false;
    g_autofree char *path = g_strdup(module->path);
    while (!matches_end(pattern, path, "/")) {
        char *dot = strrchr(path, '.');
        if (!dot || strchr(dot, '/')) return false;
        *dot = '\0';
    }
    return true;
}

bool pattern_matches_module(const struct pattern *pattern, const struct module *module) {
    return !pattern->offset && names_module(pattern, module);
}

bool patterns_need_symbols(const GPtrArray *patterns) {
    for (guint i = 0; i < patterns->len; i++)
        if (((struct pattern *)patterns->pdata[i])->kind != PATTERN_MODULE) return true;
    return false;
}

bool pattern_matches(const struct pattern *pattern, const struct frame *frame) {
    if (pattern->kind == PATTERN_LEAK)
        return (frame->address.module && matches_whole(pattern, frame->address.module->path)) ||
               matches_whole(pattern, frame->file) || matches_whole(pattern, signature_of(frame));
    if ((!pattern->offset || pattern->offset == frame->address.offset) &&
        names_module(pattern, frame->address.module))
        return true;
    if (applies_to(pattern, PATTERN_FILE) && matches_end(pattern, frame->file, "/")) return true;
    return applies_to(pattern, PATTERN_FUNCTION) &&
           (matches_end(pattern, frame->function, "::") ||
            matches_end(pattern, frame->short_function, "::"));
}
