#include "config/options.h"

#include "config/parser.h"
#include "config/table.h"
#include "os/output.h"
#include "os/process/environment.h"

#include <string.h>

struct options options;

static void warn(const char *message, void *context) {
    os_message("%s: %s; ignoring it", (const char *)context, message);
}

static void apply_environment(void) {
    static char buffer[16 * KB]; /* the first call may come on a small stack */
    struct text settings = text_in(buffer, sizeof buffer);
    if (!os_environment("SUMAC_OPTIONS", &settings)) return;
    if (settings.length == sizeof buffer - 1)
        os_message("SUMAC_OPTIONS is over %zu bytes long; ignoring it", sizeof buffer - 2);
    else
        options_parse(&options, buffer, warn, "SUMAC_OPTIONS");
}

/* Otherwise a test run that sets leak_exit_code but not track would pass without checking
 * anything. */
static void warn_if_tracking_is_needed(void) {
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        if (!options.track && option_level_needed(&options, option))
            return os_message("%s does nothing with tracking off; add track=1", option->name);
}

void options_load(const char *program_defaults) {
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        if (*option->initial)
            option_set(&options, option, option->initial, strlen(option->initial));
    if (program_defaults) options_parse(&options, program_defaults, warn, "sumac_default_options");
    apply_environment();
    warn_if_tracking_is_needed();
}
