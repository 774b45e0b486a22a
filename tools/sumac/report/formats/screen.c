#include "report/formats/screen.h"

#include "common/text.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { ROWS_IN_A_FILE = 50, FEWEST_ROWS = 24 };

static bool wants_colour(FILE *stream) {
    const char *no_color = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_color && *no_color) && g_strcmp0(getenv("TERM"), "dumb");
}

/* Appends escaped text. Unless the line wraps, it is cut with an ellipsis at the right edge. */
static void put_cut(struct screen *screen, const char *safe) {
    for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
        bool cuts = screen->width && !screen->wraps;
        if (cuts && screen->column >= screen->width) return;
        screen->column += g_unichar_iswide(g_utf8_get_char(at)) ? 2 : 1;
        if (cuts && screen->column >= screen->width)
            g_string_append(screen->text, "…");
        else
            g_string_append_unichar(screen->text, g_utf8_get_char(at));
    }
}

void put(struct screen *screen, enum style style, const char *format, ...) {
    static const char *const codes[] = {[BOLD] = "1", [DIM] = "2", [RED] = "1;31", [YELLOW] = "33"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = safe_text(text);
    if (screen->colour && style) g_string_append_printf(screen->text, "\033[%sm", codes[style]);
    put_cut(screen, safe);
    if (screen->colour && style) g_string_append(screen->text, "\033[m");
}

void end_line(struct screen *screen) {
    g_string_append_c(screen->text, '\n');
    screen->rows += screen->width && screen->wraps ? 1 + screen->column / screen->width : 1;
    screen->column = 0;
    screen->wraps = false;
}

void put_sentences(struct screen *screen, enum style style, const GPtrArray *sentences,
                   guint most) {
    for (guint i = 0; i < MIN(sentences->len, most); i++) {
        screen->wraps = true;
        put(screen, style, "%s", (char *)sentences->pdata[i]);
        end_line(screen);
    }
}

struct screen screen_for(FILE *out) {
    struct winsize size = {0};
    ioctl(fileno(out), TIOCGWINSZ, &size);
    return (struct screen){.text = g_string_new(NULL),
                           .colour = wants_colour(out),
                           .width = size.ws_col,
                           .height =
                               size.ws_row ? MAX(size.ws_row, FEWEST_ROWS) - 1U : ROWS_IN_A_FILE};
}

void screen_restart(struct screen *screen) {
    g_string_truncate(screen->text, 0);
    screen->rows = 0;
}

void screen_finish(struct screen *screen, FILE *out) {
    fputs(screen->text->str, out);
    g_string_free(screen->text, true);
}
