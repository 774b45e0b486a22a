#include "reader/suppressions.h"

#include "binary/search.h"
#include "common/messages.h"
#include "reader/valgrind.h"

#include <errno.h>
#include <stdio.h>

enum { LARGEST_FILE = 1 << 20, LONGEST_QUOTE = 80 };

struct suppressions *suppressions_new(void) {
    struct suppressions *suppressions = g_new0(struct suppressions, 1);
    suppressions->entries = g_ptr_array_new_with_free_func(valgrind_entry_free);
    suppressions->patterns = g_ptr_array_new_with_free_func(pattern_free);
    suppressions->hidden = g_array_new(false, true, sizeof(struct tally));
    return suppressions;
}

void suppressions_free(struct suppressions *suppressions) {
    g_ptr_array_unref(suppressions->patterns);
    g_ptr_array_unref(suppressions->entries);
    g_array_unref(suppressions->hidden);
    g_free(suppressions);
}

/* Returns the file as UTF-8 with plain spaces and Unix line ends, or NULL if it is not text. */
static GString *decode(const char *data, size_t size) {
    bool is_utf16 = size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2));
    g_autofree char *converted =
        is_utf16 ? g_convert(data, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL) : NULL;
    if (is_utf16) data = converted;
    if (!data || memchr(data, '\0', size)) return NULL;
    GString *text = g_string_new_len(data, (gssize)size);
    g_string_replace(text, "\r\n", "\n", 0);
    g_strdelimit(text->str, "\r", '\n');
    g_string_replace(text, "\ufeff", "", 0);
    g_string_replace(text, "\u00a0", " ", 0);
    return text;
}

/* A # starts a comment only at the start of a word, because it also occurs in {lambda()#1}. */
static void cut_comment(char *line) {
    for (char *at = line; (at = strchr(at, '#')); at++) {
        if (at > line && !g_ascii_isspace(at[-1])) continue;
        *at = '\0';
        return;
    }
}

static void add_rule(struct suppressions *suppressions, struct pattern *pattern,
                     struct valgrind_entry *entry) {
    g_ptr_array_add(suppressions->patterns, pattern);
    g_ptr_array_add(suppressions->entries, entry);
    g_array_set_size(suppressions->hidden, suppressions->patterns->len);
    suppressions->has_entries |= entry != NULL;
    suppressions->has_foreign |= pattern_kind(pattern) >= PATTERN_LEAK;
}

struct reader {
    char *rest;
    unsigned number; /* the number of `line`: the line last read, or the one at fault */
    const char *line;
};

/* The next line that is neither blank nor a comment, stripped; or NULL. */
static char *next_line(struct reader *reader) {
    while (reader->rest) {
        char *line = g_strstrip(strsep(&reader->rest, "\n"));
        reader->number++;
        if (*line && *line != '#') return (char *)(reader->line = line);
    }
    return NULL;
}

/* In LeakSanitizer's rules, a # is part of the pattern. */
static bool read_pattern(struct suppressions *suppressions, char *line, GError **error) {
    if (!g_str_has_prefix(line, "leak:")) cut_comment(line);
    struct pattern *pattern = pattern_parse(g_strchomp(line), true, error);
    if (pattern) add_rule(suppressions, pattern, NULL);
    return pattern;
}

/* Reads a Valgrind entry, up to its closing brace. `fault` starts at the opening brace, and is
 * moved to the bad line if there is one. */
static bool read_entry(struct suppressions *suppressions, struct reader *reader,
                       struct reader *fault, GError **error) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GArray) places = g_array_new(false, false, sizeof *reader);
    char *line;
    while ((line = next_line(reader)) && strcmp(line, "}") != 0 && strcmp(line, "{") != 0) {
        g_ptr_array_add(lines, line);
        g_array_append_val(places, *reader);
    }
    if (!line || *line != '}')
        return fail_with(error, "starts an entry for Valgrind that has no }");
    struct valgrind_entry *entry;
    guint bad_line;
    if (!valgrind_entry_parse(lines, &entry, &bad_line, error)) {
        if (bad_line < places->len) *fault = g_array_index(places, struct reader, bad_line);
        return false;
    }
    g_autofree char *name = g_utf8_make_valid(lines->pdata[0], -1);
    if (entry) add_rule(suppressions, pattern_new(PATTERN_TITLE, name), entry);
    return true;
}

bool suppressions_parse(struct suppressions *suppressions, const char *data, size_t size,
                        const char *path, GError **error) {
    g_autoptr(GString) text = decode(data, size);
    if (!text) return fail_with(error, "%s is not a text file of suppressions", path);
    bool good = true;
    struct reader reader = {.rest = text->str};
    for (char *line; (line = next_line(&reader));) {
        struct reader fault = reader;
        GError **first_error = good ? error : NULL;
        bool is_read = strcmp(line, "{") != 0
                           ? read_pattern(suppressions, line, first_error)
                           : read_entry(suppressions, &reader, &fault, first_error);
        if (!is_read)
            g_prefix_error(first_error, "%s, line %u: \"%.*s\" ", path, fault.number, LONGEST_QUOTE,
                           fault.line);
        good &= is_read;
    }
    return good;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, GError **error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with(error, "cannot open the suppressions in %s: %s", path, g_strerror(errno));
    g_autofree char *data = g_malloc(LARGEST_FILE + 1);
    size_t size = fread(data, 1, LARGEST_FILE + 1, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure)
        return fail_with(error, "cannot read the suppressions in %s: %s", path,
                         g_strerror(failure));
    if (size > LARGEST_FILE)
        return fail_with(error, "%s is larger than the limit of 1 MB for suppressions", path);
    return suppressions_parse(suppressions, data, size, path, error);
}

bool suppressions_read_all(struct suppressions *suppressions, char **paths,
                           const struct snapshot *snapshot, GError **error) {
    for (; paths && *paths; paths++)
        if (!suppressions_read(suppressions, *paths, error)) return false;

    g_autofree char *path =
        game_root_find(snapshot_text(snapshot, snapshot->process->suppressions));
    g_autoptr(GError) problem = NULL;
    if (!*path) return true;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        print_message("the game's suppressions, %s, are not a file here, and hide nothing", path);
    else if (!suppressions_read(suppressions, path, &problem))
        print_message("%s", problem->message);
    return true;
}

struct tally suppressions_total(const struct suppressions *suppressions) {
    struct tally total = {0};
    for (guint i = 0; i < suppressions->hidden->len; i++)
        tally_add(&total, g_array_index(suppressions->hidden, struct tally, i));
    return total;
}
