#include "common/text.h"

#include <float.h>
#include <math.h>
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

static struct size_text signed_text(double bytes, const char *plus) {
    struct size_text result;
    uint64_t whole = (uint64_t)fmin(round(fabs(bytes)), 0x1p63);
    g_snprintf(result.text, sizeof result.text, "%s%s",
               !whole      ? ""
               : bytes < 0 ? "-"
                           : plus,
               size_text(whole).text);
    return result;
}

struct size_text amount_text(double bytes) {
    return signed_text(bytes, "");
}

struct size_text change_text(double bytes) {
    return signed_text(bytes, "+");
}

struct size_text time_text(double seconds) {
    struct size_text result;
    int whole = (int)fmax(fmin(seconds, INT32_MAX), 0);
    if (whole < 60)
        g_snprintf(result.text, sizeof result.text, "%.*f s", whole < 10 ? 2 : 1, seconds);
    else if (whole < 3600)
        g_snprintf(result.text, sizeof result.text, "%d:%02d", whole / 60, whole % 60);
    else
        g_snprintf(result.text, sizeof result.text, "%d:%02d:%02d", whole / 3600, whole / 60 % 60,
                   whole % 60);
    return result;
}

void add_sparkline(GString *out, const double *values, size_t count) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double most = DBL_MIN;
    for (size_t i = 0; i < count; i++) most = fmax(most, values[i]);
    for (size_t i = 0; i < count; i++)
        g_string_append(
            out, bars[(size_t)(fmax(values[i], 0) / most * (double)(G_N_ELEMENTS(bars) - 1))]);
}

void add_decimal(GString *out, double value) {
    g_string_append_printf(out, "%.6f", fabs(value) < 5e-7 ? 0 : value);
    while (out->str[out->len - 1] == '0') g_string_truncate(out, out->len - 1);
    if (out->str[out->len - 1] == '.') g_string_truncate(out, out->len - 1);
}
