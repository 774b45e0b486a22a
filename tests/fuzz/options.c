/* Any text as SUMAC_OPTIONS: each bad setting is explained, and no option ends out of range. */
#include "config/options.h"
#include "config/table.h"
#include "fuzz.h"

static void count_complaint(const char *message, void *count) {
    FUZZ_REQUIRE(strlen(message) > 10);
    ++*(int *)count;
}

static bool is_in_range(const struct option *option, size_t value) {
    return value >= option->least && (!option->most || value <= option->most);
}

static int count_words(const char *form) {
    int count = 1;
    for (; *form; form++) count += *form == '|';
    return count;
}

static bool is_sound(const struct option *option, const void *field) {
    switch (option->type) {
    case OPTION_SWITCH:
        return *(const unsigned char *)field <= 1;
    case OPTION_SIZE:
        return is_in_range(option, *(const size_t *)field) && *(const size_t *)field <= PTRDIFF_MAX;
    case OPTION_DURATION:
        return *(const uint64_t *)field <= INT64_MAX || *(const uint64_t *)field == OPTION_NEVER;
    case OPTION_NUMBER:
        return *(const int *)field >= 0 && is_in_range(option, *(const int *)field);
    case OPTION_CHOICE:
        return *(const int *)field >= 0 && *(const int *)field < count_words(option->form);
    case OPTION_TEXT:
        return memchr(field, '\0', OPTION_TEXT_MAX);
    }
    return false;
}

/* Whatever the text is, quoting it makes it one value that arrives unchanged. */
static void check_quoting(const char *text) {
    static struct options parsed;
    static char settings[2 * OPTION_TEXT_MAX + 32];
    if (strlen(text) >= OPTION_TEXT_MAX) return;
    char *end = stpcpy(settings, "suppressions='");
    for (const char *at = text; *at; at++) {
        if (*at == '\'') *end++ = '\'';
        *end++ = *at;
    }
    stpcpy(end, "',track=1");
    parsed.track = false;
    FUZZ_REQUIRE(options_parse(&parsed, settings, count_complaint, &(int){0}) == 0);
    FUZZ_REQUIRE(strcmp(parsed.suppressions, text) == 0 && parsed.track);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct options parsed, again;
    if (!options.min_page_size) options_load(NULL);
    memcpy(&parsed, &options, sizeof parsed);
    char *text = fuzz_string(data, size);

    int complaints = 0;
    int wrong = options_parse(&parsed, text, count_complaint, &complaints);
    FUZZ_REQUIRE(wrong == complaints);
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        FUZZ_REQUIRE(is_sound(option, (char *)&parsed + option->offset));

    /* A child that inherits the settings on top of the same defaults gets the same values. */
    memcpy(&again, &parsed, sizeof again);
    FUZZ_REQUIRE(options_parse(&again, text, count_complaint, &complaints) == wrong);
    FUZZ_REQUIRE(again.track == parsed.track && again.limit == parsed.limit &&
                 strcmp(again.skip, parsed.skip) == 0);

    check_quoting(text);
    free(text);
    return 0;
}
