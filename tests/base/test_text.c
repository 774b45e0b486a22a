/* Formatting against snprintf, and copying names. */
#include "base/text.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* At every capacity, so that cutting is tried at every place. */
static PRINTF_LIKE(1, 2) void require_like_snprintf(const char *format, ...) {
    for (size_t capacity = 0; capacity < 100; capacity++) {
        char ours[101], theirs[101];
        memset(ours, '#', sizeof ours);
        memset(theirs, '#', sizeof theirs);
        va_list arguments;
        va_start(arguments, format);
        struct text text = text_in(ours, capacity);
        text_add_list(&text, format, arguments);
        va_end(arguments);
        va_start(arguments, format);
        vsnprintf(theirs, capacity, format, arguments);
        va_end(arguments);
        if (memcmp(ours, theirs, sizeof ours) != 0 || (capacity && text.length != strlen(ours)))
            cr_assert_fail("%s in %zu bytes gave %.100s", format, capacity, ours);
    }
}

Test(text, formats_as_snprintf_does) {
    require_like_snprintf("%d %d %d %u %x 100%%", 0, INT_MIN, INT_MAX, UINT_MAX, 0xbeefu);
    require_like_snprintf("%ld %lu %zu", LONG_MIN, ULONG_MAX, SIZE_MAX);
    require_like_snprintf("%lld %llu %016llx", LLONG_MIN, ULLONG_MAX, 0xabcULL);
    require_like_snprintf("[%8d] [%-8d] [%2d] [%08u]", -12, -12, 12345, 12u);
    require_like_snprintf("[%s] [%6s] [%-6s] [%c] %p", "", "ab", "ab", 'x', (void *)0x1230);
    require_like_snprintf("[%.*s] [%.*s] [%.*s]", 2, "abc", 9, "abc", 0, "abc");
}

Test(text, a_copy_never_ends_in_part_of_a_character) {
    const char *expected[] = {"", "a", "a", "a", "a\u20ac", "a\u20acb", "a\u20acb"};
    for (size_t capacity = 1; capacity <= COUNT_OF(expected); capacity++) {
        char copy[8];
        text_copy(copy, capacity, "a\u20acb");
        cr_assert_str_eq(copy, expected[capacity - 1]);
    }
}
