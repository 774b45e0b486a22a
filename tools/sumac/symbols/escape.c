#include "symbols/escape.h"

#include <stdbool.h>
#include <string.h>

/* Format characters include those that reverse the direction of what follows. */
static bool is_harmless(gunichar c) {
    if (!g_unichar_validate(c)) return false;
    GUnicodeType type = g_unichar_type(c);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* Appends the character at `text`, and returns how many bytes it took. */
static size_t add_unusual(GString *out, const char *text) {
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
        if (*text) text += add_unusual(out, text);
    }
}

void escape_for_cell(GString *out, const char *text) {
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\"", first)) g_string_append_c(out, '\'');
    escape_for_terminal(out, text);
}
