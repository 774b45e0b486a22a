#include "common/text.h"

#include <string.h>

/* Format characters are unsafe because some reverse the direction of the following text. */
static bool is_harmless(gunichar c) {
    if (!g_unichar_validate(c)) return false;
    GUnicodeType type = g_unichar_type(c);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* Appends the first character of `text`, escaped if necessary. Returns the bytes consumed. */
static size_t add_character(GString *out, const char *text) {
    if (is_harmless(g_utf8_get_char_validated(text, -1))) {
        size_t length = (size_t)(g_utf8_next_char(text) - text);
        g_string_append_len(out, text, (gssize)length);
        return length;
    }
    if (*text == '\t')
        g_string_append(out, "\\t");
    else if (*text == '\n')
        g_string_append(out, "\\n");
    else
        g_string_append_printf(out, "\\x%02x", (unsigned char)*text);
    return 1;
}

void escape_for_terminal(GString *out, const char *text) {
    while (*text) {
        size_t plain = 0;
        while (g_ascii_isprint(text[plain])) plain++;
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        if (*text) text += add_character(out, text);
    }
}

void escape_for_cell(GString *out, const char *text) {
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\"", first)) g_string_append_c(out, '\'');
    escape_for_terminal(out, text);
}

char *safe_text(const char *text) {
    GString *safe = g_string_new(NULL);
    escape_for_terminal(safe, text);
    return g_string_free(safe, false);
}

struct size_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB", "PB", "EB"};
    struct size_text result;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024; unit++) value /= 1024;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return result;
}

bool starts_with_any(const char *text, const char *const *prefixes) {
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes)) return true;
    return false;
}
