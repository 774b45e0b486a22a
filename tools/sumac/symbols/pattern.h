/* Patterns that pick frames, shared by `skip`, suppressions and the report's filters. A pattern
 * may use * and ?, and matches a whole name or its end: from after a / in a path, or after a :: in
 * a function. MODULE+0xOFFSET matches the frames at that return address. */
#pragma once

#include "symbols/module.h"

enum pattern_kind {
    PATTERN_ANY,
    PATTERN_FUNCTION,
    PATTERN_FILE,
    PATTERN_MODULE,
    PATTERN_LEAK,  /* LeakSanitizer's form, which matches a part of any name, with *, ^ and $ */
    PATTERN_TITLE, /* matches nothing, and only names a rule of another kind */
};

struct pattern *pattern_new(enum pattern_kind kind, const char *text);

/* Parses "function:NAME", "file:PATH", "module:NAME" or "any:NAME". If `needs_kind` is true, it
 * also accepts "leak:TEXT". Otherwise it also accepts a bare pattern, which means "any:". */
struct pattern *pattern_parse(const char *text, bool needs_kind, GError **error);

void pattern_free(void *pattern);

/* The pattern as a user would write it, with its kind. */
const char *pattern_text(const struct pattern *pattern);

enum pattern_kind pattern_kind(const struct pattern *pattern);

/* Whether the pattern matches the module itself, and so every frame in it. */
bool pattern_matches_module(const struct pattern *pattern, const struct module *module);

/* Whether any of the patterns needs a frame's symbols, and not only its module. */
bool patterns_need_symbols(const GPtrArray *patterns);

bool pattern_matches(const struct pattern *pattern, const struct frame *frame);
