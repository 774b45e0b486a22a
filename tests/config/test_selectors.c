/* The ways to write the options `break` and guard_pages. */
#include "config/selector.h"

#include <criterion/criterion.h>
#include <string.h>

#define ID UINT64_C(0x00c0ffee00c0ffee)

Test(places, a_break_is_a_number_an_id_a_stack_or_a_line) {
    const struct {
        const char *text;
        struct break_selector place;
    } cases[] = {
        {"42", {.number = 42, .form = BREAK_NUMBER}},
        {" 0042\r\n", {.number = 42, .form = BREAK_NUMBER}},
        {"0", {.form = BREAK_NOWHERE}},
        {"00c0ffee00c0ffee#3", {.stack_id = ID, .ordinal = 3, .form = BREAK_STACK}},
        {"0X00C0FFEE00C0FFEE # 3", {.stack_id = ID, .ordinal = 3, .form = BREAK_STACK}},
        {"00c0ffee00c0ffee", {.stack_id = ID, .form = BREAK_STACK}},
        {"1000000000000000", {.stack_id = UINT64_C(1) << 60, .form = BREAK_STACK}},
        {"src/my level.cpp:27", {.form = BREAK_LINE}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct break_selector place;
        cr_assert(break_selector_parse(cases[i].text, &place), "%s", cases[i].text);
        cr_assert_arr_eq(&place, &cases[i].place, sizeof place, "%s", cases[i].text);
    }
}

Test(places, anything_else_is_no_break) {
    const char *texts[] = {"",
                           "-1",
                           "12x",
                           "1 2",
                           "c0ffee#1",
                           "00c0ffee00c0ffee#0",
                           "00c0ffee00c0ffee#",
                           "00c0ffee00c0ffee#4294967296",
                           "level.cpp",
                           "level.cpp:0",
                           ":12",
                           "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_assert_not(break_selector_parse(texts[i], &(struct break_selector){0}), "%s", texts[i]);
}

Test(places, guard_pages_take_sizes_or_a_stack) {
    const struct {
        const char *text;
        size_t least, most;
    } cases[] = {{"ALL", 0, SIZE_MAX},
                 {"48", 48, 48},
                 {"16 - 4kb", 16, 4096},
                 {"1M-", MB, SIZE_MAX},
                 {"-64", 0, 64}};
    struct guard_selector choice;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(guard_selector_parse(cases[i].text, &choice), "%s", cases[i].text);
        cr_assert(!choice.by_stack && choice.least == cases[i].least &&
                      choice.most == cases[i].most,
                  "%s", cases[i].text);
    }
    cr_assert(guard_selector_parse("00c0ffee00c0ffee#2", &choice));
    cr_assert(choice.by_stack && choice.stack_id == ID);
    const char *bad[] = {"", "-", "64-16", "1-2-3", "some", "c0ffee"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(guard_selector_parse(bad[i], &choice), "%s", bad[i]);
}
