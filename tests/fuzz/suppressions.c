/* Any bytes are rules, or are refused with a message. A rule can be written out and read again,
 * and can be tried on a frame. */
#include "fuzz.h"

#include "reader/suppressions.h"
#include "symbols/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Suppressions) suppressions = suppressions_new();
    g_autoptr(GError) error = NULL;
    bool good = suppressions_parse(suppressions, (const char *)data, size, "input", &error);
    FUZZ_REQUIRE(good == !error && suppressions->hidden->len == suppressions->patterns->len);

    g_autoptr(Symbols) symbols = symbols_new(NULL);
    struct frame frame = {.address = {symbols_module(symbols, "/lib/libGL.so.1", "", 0, false)},
                          .function = "art::Cache<int>::load::{lambda()#1}::operator()",
                          .file = "/src/caf\xe9/\u00e9t\u00e9.cpp"};
    for (guint i = 0; i < suppressions->patterns->len; i++) {
        const struct pattern *rule = suppressions->patterns->pdata[i];
        if (pattern_kind(rule) == PATTERN_TITLE) continue;
        struct pattern *again = pattern_parse(pattern_text(rule), true, NULL);
        FUZZ_REQUIRE(again && pattern_matches(again, &frame) == pattern_matches(rule, &frame));
        pattern_free(again);
    }
    return 0;
}
