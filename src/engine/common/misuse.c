#include "misuse.h"

#include <stdarg.h>

atomic_uint mode_cached;

unsigned mode_find(void) {
    unsigned mode = MODE_KNOWN;
    if (sumac_get_tracking() == SUMAC_TRACK_FULL) mode |= MODE_TRACKING;
    if (__asan_poison_memory_region) mode |= MODE_POISONING;
    unsigned earlier = 0;
    atomic_compare_exchange_strong_explicit(&mode_cached, &earlier, mode, memory_order_relaxed,
                                            memory_order_relaxed);
    return earlier ? earlier : mode;
}

enum { MOST_SITES = 4, MOST_UNTRACKED_MESSAGES = 10 };

void misuse_report(const void *caller, const struct sumac_labelled_site *sites, size_t count,
                   const char *format, ...) {
    static atomic_uint printed; /* pairs with nothing */
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f) *at = '?';

    if (mode_is_tracking()) {
        struct sumac_labelled_site all[MOST_SITES];
        for (size_t i = 0; i < count; i++) all[i] = sites[i];
        all[count].label = "noticed at";
        all[count].site = sumac_capture_site(caller ? caller : SUMAC_CALLER, NULL, 0);
        sumac_report_error(message, all, count + 1);
    } else if (atomic_load_explicit(&printed, memory_order_relaxed) < MOST_UNTRACKED_MESSAGES) {
        atomic_fetch_add_explicit(&printed, 1, memory_order_relaxed);
        fprintf(stderr, "sumac: %s\nsumac: run with SUMAC_OPTIONS=track=1 to see where\n", message);
    }
}

void print_escaped(const char *text, FILE *stream) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (is_c1_control)
            fprintf(stream, "\\u%04x", *++at);
        else if (*at < ' ' || *at == 0x7f)
            fprintf(stream, "\\x%02x", *at);
        else
            fputc(*at, stream);
    }
}
