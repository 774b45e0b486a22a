#include "report/formats/json_writer.h"

#include "common/text.h"

static void add_key(GString *out, const char *key) {
    bool is_first = out->len && (out->str[out->len - 1] == '{' || out->str[out->len - 1] == '[');
    if (!is_first) g_string_append_c(out, ',');
    if (!key) return;
    g_string_append_c(out, '"');
    g_string_append(out, key);
    g_string_append_len(out, "\":", 2);
}

void json_token(GString *out, const char *key, const char *token) {
    add_key(out, key);
    g_string_append(out, token);
}

static bool is_plain(char c) {
    return g_ascii_isprint(c) && c != '"' && c != '\\' && c != '<';
}

static void add_escape(GString *out, gunichar c) {
    static const char short_forms[] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                       ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};
    if (c < sizeof short_forms && short_forms[c])
        g_string_append_printf(out, "\\%c", short_forms[c]);
    else if (c == '<' || c == 0x7f)
        g_string_append_printf(out, "\\u%04x", c);
    else if (c < 0x10000)
        g_string_append_printf(out, "\\u%04X", c);
    else /* a UTF-16 surrogate pair */
        g_string_append_printf(out, "\\u%04X\\u%04X", 0xd800 + ((c - 0x10000) >> 10),
                               0xdc00 + (c & 0x3ff));
}

void json_text(GString *out, const char *key, const char *text) {
    json_token(out, key, text ? "\"" : "null");
    if (!text) return;
    size_t plain = 0;
    while (is_plain(text[plain])) plain++;
    g_string_append_len(out, text, (gssize)plain);

    g_autofree char *rest = text[plain] ? g_utf8_make_valid(text + plain, -1) : NULL;
    for (const char *at = rest; at && *at; at = g_utf8_next_char(at)) {
        if (is_plain(*at))
            g_string_append_c(out, *at);
        else
            add_escape(out, g_utf8_get_char(at));
    }
    g_string_append_c(out, '"');
}

void json_bool(GString *out, const char *key, bool value) {
    json_token(out, key, value ? "true" : "false");
}

/* Numbers are most of a report, and g_string_append_printf would allocate for each one. */
static void add_digits(GString *out, uint64_t value) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do *--first = (char)('0' + value % 10);
    while (value /= 10);
    g_string_append_len(out, first, end - first);
}

void json_unsigned(GString *out, const char *key, uint64_t value) {
    add_key(out, key);
    add_digits(out, value);
}

void json_signed(GString *out, const char *key, int64_t value) {
    json_token(out, key, value < 0 ? "-" : "");
    add_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_count(GString *out, const char *key, uint64_t count) {
    json_unsigned(out, key, MIN(count, INT64_MAX));
}

void json_decimal(GString *out, const char *key, double value) {
    json_token(out, key, "");
    add_decimal(out, value);
}

void json_texts(GString *out, const char *key, const GPtrArray *texts) {
    json_token(out, key, "[");
    for (guint i = 0; i < texts->len; i++) json_text(out, NULL, texts->pdata[i]);
    g_string_append_c(out, ']');
}
