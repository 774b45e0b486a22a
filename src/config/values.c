#include "config/values.h"

#include <string.h>

struct unit {
    const char *words;
    uint64_t factor;
};

static const struct unit size_units[] = {
    {"|b|byte|bytes", 1},     {"k|kb|kib", 1 << 10},    {"m|mb|mib", 1 << 20},
    {"g|gb|gib", 1ULL << 30}, {"t|tb|tib", 1ULL << 40}, {NULL, 0},
};
static const struct unit time_units[] = {
    {"|ms|msec", 1},
    {"s|sec|second|seconds", 1000},
    {"min|minute|minutes", 60000},
    {"h|hour|hours", 3600000},
    {NULL, 0},
};
static const struct unit no_units[] = {{"", 1}, {NULL, 0}};

static char fold(char character) {
    if (character == '-') return '_';
    return character >= 'A' && character <= 'Z' ? (char)(character - 'A' + 'a') : character;
}

bool option_word_is(const char *text, size_t length, const char *word, size_t word_length) {
    if (length != word_length) return false;
    for (size_t i = 0; i < length; i++)
        if (fold(text[i]) != fold(word[i])) return false;
    return true;
}

/* The position of the text among words separated by '|', or -1. */
static int find_word(const char *text, size_t length, const char *words) {
    for (int index = 0;; index++) {
        const char *end = strchrnul(words, '|');
        if (option_word_is(text, length, words, end - words)) return index;
        if (!*end) return -1;
        words = end + 1;
    }
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Reads "12", "12 unit" or "1.5unit". A fraction is refused unless the unit is larger than 1. */
static bool read_quantity(const char *at, size_t length, const struct unit *unit, uint64_t *value) {
    const char *end = at + length;
    uint64_t digits = 0, divisor = 1;
    bool any = false, in_fraction = false;
    for (; at < end && (is_digit(*at) || (*at == '.' && !in_fraction)); at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        if (__builtin_mul_overflow(digits, 10, &digits) ||
            __builtin_add_overflow(digits, *at - '0', &digits) ||
            __builtin_mul_overflow(divisor, in_fraction ? 10 : 1, &divisor))
            return false;
        any = true;
    }
    while (at < end && (*at == ' ' || *at == '\t')) at++;
    while (unit->words && find_word(at, end - at, unit->words) < 0) unit++;
    if (!any || !unit->words || (in_fraction && unit->factor == 1)) return false;
    if (__builtin_mul_overflow(digits, unit->factor, value)) return false;
    *value /= divisor;
    return true;
}

bool option_read_size(const char *text, size_t length, size_t *size) {
    uint64_t value;
    if (!read_quantity(text, length, size_units, &value) || value > PTRDIFF_MAX) return false;
    *size = (size_t)value;
    return true;
}

static bool read_switch(const char *text, size_t length, bool *on) {
    bool yes = find_word(text, length, "1|on|true|yes|y|enable|enabled") >= 0;
    if (!yes && find_word(text, length, "0|off|false|no|n|disable|disabled") < 0) return false;
    *on = yes;
    return true;
}

static bool read_duration(const char *text, size_t length, uint64_t *milliseconds) {
    uint64_t value = OPTION_NEVER;
    bool never = find_word(text, length, "never|off|-1") >= 0;
    if (!never && (!read_quantity(text, length, time_units, &value) || value > INT64_MAX))
        return false;
    *milliseconds = value;
    return true;
}

/* A choice that has the word "off" also takes a switch's words, such as 1 and no. If the choice has
 * no word "on", then on selects its last word. */
static bool read_choice(const struct option *option, const char *text, size_t length, int *choice) {
    int index = find_word(text, length, option->form), off = find_word("off", 3, option->form);
    bool on;
    if (index < 0 && off >= 0 && read_switch(text, length, &on)) {
        const char *last = strrchr(option->form, '|') + 1;
        index = on ? find_word("on", 2, option->form) : off;
        if (index < 0) index = find_word(last, strlen(last), option->form);
    }
    if (index >= 0) *choice = index;
    return index >= 0;
}

static bool read_text(const struct option *option, const char *text, size_t length, char *field) {
    if (length >= OPTION_TEXT_MAX) return false;
    if (option->accepts && find_word(text, length, "off") >= 0) length = 0;
    char copy[OPTION_TEXT_MAX];
    memcpy(copy, text, length);
    copy[length] = '\0';
    if (length && option->accepts && !option->accepts(copy)) return false;
    memcpy(field, copy, length + 1);
    return true;
}

static bool in_range(const struct option *option, uint64_t value) {
    return value >= option->least && (!option->most || value <= option->most);
}

bool option_set(struct options *into, const struct option *option, const char *value,
                size_t length) {
    void *field = (char *)into + option->offset;
    size_t size;
    uint64_t number;
    switch (option->type) {
    case OPTION_SWITCH:
        return read_switch(value, length, field);
    case OPTION_DURATION:
        if (!read_duration(value, length, &number) || !in_range(option, number)) return false;
        *(uint64_t *)field = number;
        return true;
    case OPTION_CHOICE:
        return read_choice(option, value, length, field);
    case OPTION_TEXT:
        return read_text(option, value, length, field);
    case OPTION_SIZE:
        if (!option_read_size(value, length, &size) || !in_range(option, size)) return false;
        *(size_t *)field = size;
        return true;
    case OPTION_NUMBER:
        if (!read_quantity(value, length, no_units, &number) || !in_range(option, number))
            return false;
        *(int *)field = (int)number;
        return true;
    }
    return false;
}

/* Only options of the types OPTION_TEXT and OPTION_NUMBER have `needs`. break=0 counts as not
 * set. */
int option_level_needed(const struct options *in, const struct option *option) {
    const char *field = (const char *)in + option->offset;
    if (!option->needs) return 0;
    if (field == in->break_at) field += strspn(field, "0");
    return (option->type == OPTION_TEXT ? *field : *(const int *)field) ? option->needs : 0;
}

void option_add_form(struct text *text, const struct option *option) {
    switch (option->type) {
    case OPTION_SWITCH:
        text_add(text, "on|off");
        break;
    case OPTION_SIZE:
        if (option->most)
            text_add(text,
                     option->least < MB ? "a size from %zu to %zuM" : "a size from %zuM to %zuM",
                     option->least < MB ? option->least : option->least / MB, option->most / MB);
        else
            text_add(text, "a size such as 64K, 8M or 1G");
        break;
    case OPTION_DURATION:
        if (option->least)
            text_add(text, "a time of %zus or more, such as 30s or 5min, or never",
                     option->least / 1000);
        else
            text_add(text, "a time such as 500ms or 2s, or never");
        break;
    case OPTION_NUMBER:
        text_add(text, "a number from %zu to %zu", option->least, option->most);
        break;
    case OPTION_CHOICE:
    case OPTION_TEXT:
        text_add(text, "%s", option->form);
        break;
    }
}
