/* Options as people type them. */
#include "config/options.h"
#include "config/table.h"
#include "format/level.h"
#include "kit/death.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct options parsed;
static char complaints[4096];

static void note(const char *message, void *text) {
    text_add(text, "%s\n", message);
}

/* Parses on top of the defaults, and returns how many settings were wrong. */
static int parse(const char *settings) {
    unsetenv("SUMAC_OPTIONS");
    options_load(NULL);
    memcpy(&parsed, &options, sizeof parsed);
    struct text text = text_in(complaints, sizeof complaints);
    return options_parse(&parsed, settings, note, &text);
}

static int parse_one(const char *name, const char *value) {
    char settings[2 * OPTION_TEXT_MAX];
    snprintf(settings, sizeof settings, "%s=%s", name, value);
    return parse(settings);
}

static void require_refused(const char *name, const char *const *values, size_t count) {
    for (const char *const *value = values; value < values + count; value++) {
        cr_assert_eq(parse_one(name, *value), 1, "%s=%s", name, *value);
        cr_assert(strstr(complaints, name) && strstr(complaints, *value) &&
                      strstr(complaints, "it takes"),
                  "%s", complaints);
        cr_assert_arr_eq(&parsed, &options, sizeof parsed, "%s=%s had an effect", name, *value);
    }
}
#define REQUIRE_REFUSED(name, ...)                                                                 \
    require_refused(name, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

Test(options, every_default_is_a_value_that_its_option_takes) {
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        cr_assert_eq(parse_one(option->name, option->initial), 0, "%s", complaints);
    cr_assert(!options.track && options.min_page_size == 8 * MB && !options.limit);
}

Test(options, sizes) {
    const char *spellings[] = {"24M",      "24m",      "24MB",           "24mb",      "24MiB",
                               "24mib",    "24 M",     "24\tMB",         " 24M ",     "24576K",
                               "24576 kB", "25165824", "25165824 bytes", "024M",      "24.0M",
                               "'24M'",    "\"24 M\"", "24M\r\n",        "0.0234375G"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        cr_assert(parse_one("limit", spellings[i]) == 0 && parsed.limit == 24 * MB, "%s",
                  spellings[i]);
    cr_assert(parse("limit=1.5G") == 0 && parsed.limit == 1536 * MB);
    cr_assert(parse("limit=.5k") == 0 && parsed.limit == 512);
    REQUIRE_REFUSED("limit", "", "M", "-1", "-8M", "8X", "8MM", "1.5", "1.2.3M", "1e6", "eight",
                    "8 8", "18446744073709551616", "16777216T", "9223372036854775808");
    REQUIRE_REFUSED("min_page_size", "0", "8", "4M", "8388607", "1T");
}

Test(options, a_decimal_comma_or_a_thousands_separator_is_not_passed_over) {
    cr_assert_gt(parse("limit=1,5G"), 0);
    cr_expect_eq(parsed.limit, 0, "a limit of %zu bytes ends the game at once", parsed.limit);
    cr_assert_gt(parse("limit=64,000,000"), 0);
    cr_expect_eq(parsed.limit, 0, "a limit of %zu bytes ends the game at once", parsed.limit);
}

Test(options, switches) {
    const char *on[] = {"1", "on", "ON", "true", "True", "yes", "Y", "enabled"};
    const char *off[] = {"0", "off", "Off", "false", "FALSE", "no", "n", "disabled"};
    for (size_t i = 0; i < COUNT_OF(on); i++) {
        cr_assert(parse_one("track", on[i]) == 0 && parsed.track == LEVEL_FULL, "%s", on[i]);
        cr_assert(parse_one("track", off[i]) == 0 && parsed.track == LEVEL_OFF, "%s", off[i]);
        cr_assert(parse_one("control", on[i]) == 0 && parsed.control == CONTROL_ON, "%s", on[i]);
        cr_assert(parse_one("control", off[i]) == 0 && parsed.control == CONTROL_OFF, "%s", off[i]);
    }
    cr_assert(parse("track") == 0 && parsed.track == LEVEL_FULL);
    cr_assert(parse("control") == 0 && parsed.control == CONTROL_ON);
    for (int level = 0; level < LEVEL_COUNT; level++)
        cr_assert(parse_one("track", level_name(level)) == 0 && parsed.track == level);
    REQUIRE_REFUSED("track", "", "2", "-1", "tru", "onn", "yes please", "nonsense", "leak");
}

Test(options, times) {
    const char *spellings[] = {"1500", "1500ms", "1500 MS", "1.5s", "1.5 seconds", "0.025min"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        cr_assert(parse_one("purge_delay", spellings[i]) == 0 && parsed.purge_delay == 1500, "%s",
                  spellings[i]);
    cr_assert(parse("purge_delay=0") == 0 && parsed.purge_delay == 0);
    cr_assert(parse("purge_delay=Never") == 0 && parsed.purge_delay == OPTION_NEVER);
    cr_assert(parse("purge_delay=-1") == 0 && parsed.purge_delay == OPTION_NEVER);
    REQUIRE_REFUSED("purge_delay", "soon", "-2", "1.5", "8M", "18446744073709551615");
}

Test(options, choices_and_numbers) {
    cr_assert(parse("on_error=LOG") == 0 && parsed.on_error == ON_ERROR_LOG);
    cr_assert(parse("huge_pages=true") == 0 && parsed.huge_pages == HUGE_PAGES_ON);
    cr_assert(parse("huge_pages=0") == 0 && parsed.huge_pages == HUGE_PAGES_OFF);
    cr_assert(parse("leak_exit_code=255") == 0 && parsed.leak_exit_code == 255);
    REQUIRE_REFUSED("leak_exit_code", "256", "-1", "4294967297", "2.5", "1k");
    REQUIRE_REFUSED("on_error", "1", "abort|log", "ignore");
    cr_assert(strstr(complaints, "abort|log|trap"));
}

Test(options, separators_case_and_dashes) {
    const char *lists[] = {
        "track=1,purge_delay=2s,skip=a b",      "track=1, purge_delay=2s, skip=a b",
        "track=1 purge_delay=2 s skip=a b",     " track = 1 , purge_delay = 2s , skip = a b ",
        "track=1\npurge_delay=2s\nskip=a b\n",  "track=1\r\npurge_delay=2s\r\nskip=a b\r\n",
        ",,track,,purge_delay=2s,,skip=a b,",   "TRACK=1\tPurge-Delay=2s\tskip=\"a b\"",
        "track=0,skip=a b,purge_delay=2s,track"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        cr_assert_eq(parse(lists[i]), 0, "%s", complaints);
        cr_assert(parsed.track && parsed.purge_delay == 2000 && !strcmp(parsed.skip, "a b"), "%s",
                  lists[i]);
    }
}

Test(options, file_names_arrive_unchanged) {
    const char *typed[][2] = {{"My Games/leaks.%p.txt", "My Games/leaks.%p.txt"},
                              {"Bob's=Fuß.txt", "Bob's=Fuß.txt"},
                              {"\"a,b track=1\"", "a,b track=1"},
                              {"'it''s'", "it's"},
                              {"", ""}};
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        cr_assert_eq(parse_one("dump_at_exit", typed[i][0]), 0, "%s", complaints);
        cr_assert_str_eq(parsed.dump_at_exit, typed[i][1]);
    }
    cr_assert(parse("dump_at_exit='open") == 1 && strstr(complaints, "quotes"));
}

Test(options, a_text_that_is_too_long_is_refused_and_not_cut) {
    char name[OPTION_TEXT_MAX + 1] = {0};
    memset(name, 'x', OPTION_TEXT_MAX - 1);
    cr_assert(parse_one("dump_at_exit", name) == 0 && !strcmp(parsed.dump_at_exit, name));
    name[OPTION_TEXT_MAX - 1] = 'x';
    cr_assert(parse_one("dump_at_exit", name) == 1 && !*parsed.dump_at_exit);
    cr_assert(strstr(complaints, "long"));
}

Test(options, an_unknown_one_is_named_with_all_the_valid_ones_and_the_rest_apply) {
    cr_assert_eq(parse("trak=1,limit=8M"), 1);
    cr_assert(strstr(complaints, "'trak'") && parsed.limit == 8 * MB);
    char help[8 * KB];
    struct text text = text_in(help, sizeof help);
    options_add_help(&text);
    cr_assert_lt(text.length, sizeof help - 1);
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        if (strstr(help, option->name))
            cr_assert(strstr(complaints, option->name), "%s is left out", option->name);
}

Test(options, the_environment_overrides_the_programs_defaults) {
    setenv("SUMAC_OPTIONS", "limit=2M", 1);
    options_load("limit=1M,track=1");
    cr_assert(options.limit == 2 * MB && options.track);
}

static void load_a_bad_one(void) {
    setenv("SUMAC_OPTIONS", "limit=\033[2Jlots,track=1", 1);
    options_load(NULL);
    if (options.track) fputs("carried on", stderr);
}

Test(options, the_library_warns_once_without_control_characters_and_carries_on) {
    struct death end = death_of(load_a_bad_one);
    cr_assert(strstr(end.said, "sumac: SUMAC_OPTIONS: bad value '?[2Jlots' for limit"), "%s",
              end.said);
    cr_assert_str_eq(strchr(end.said, '\n'), "\ncarried on");
}
