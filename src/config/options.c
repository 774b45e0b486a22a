/* Parses lists of settings, and loads the options at start-up. */
#include "config/options.h"

#include "config/table.h"
#include "os/output.h"
#include "os/process/environment.h"

#include <string.h>

struct options options;

#define SPACES " \t\r"
#define SEPARATORS ",\n" SPACES
enum { SHOWN_MAX = 60 }; /* bytes of the user's text that a complaint quotes */

struct setting {
    const char *name;
    size_t name_length;
    bool has_value;
    bool well_formed;
    char value[OPTION_TEXT_MAX + 1]; /* a byte extra, to notice a value that is too long */
    size_t value_length;
};

static bool ends_setting(const char *at) {
    /* A comma before a digit does not end a setting. No name starts with a digit, and limit=1,5G
     * must not be read as a limit of 1 byte. */
    if (*at == ',') return at[1] < '0' || at[1] > '9';
    if (!*at || *at == '\n') return true;
    if (!strchr(SPACES, *at)) return false;
    at += strspn(at, SPACES);
    size_t name_length = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-");
    at += name_length;
    return name_length ? at[strspn(at, SPACES)] == '=' : !*at || *at == ',' || *at == '\n';
}

static void add_to_value(struct setting *setting, char character) {
    if (setting->value_length < sizeof setting->value)
        setting->value[setting->value_length++] = character;
}

static const char *read_quoted(const char *at, struct setting *setting) {
    char quote = *at++;
    for (; *at && (*at != quote || at[1] == quote); at += *at == quote ? 2 : 1)
        add_to_value(setting, *at);
    setting->well_formed = *at && ends_setting(at + 1);
    while (!ends_setting(at)) at++;
    return at;
}

static const char *read_setting(const char *at, struct setting *setting) {
    setting->name = at;
    setting->name_length = strcspn(at, "=,\n" SPACES);
    setting->value_length = 0;
    setting->well_formed = true;
    at += setting->name_length;
    at += strspn(at, SPACES);
    setting->has_value = *at == '=';
    if (!setting->has_value) return at;
    if (!ends_setting(++at)) at += strspn(at, SPACES);
    if (*at == '"' || *at == '\'') return read_quoted(at, setting);
    while (!ends_setting(at)) add_to_value(setting, *at++);
    return at;
}

static const struct option *find_option(const struct setting *setting) {
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        if (option_word_is(setting->name, setting->name_length, option->name, strlen(option->name)))
            return option;
    return NULL;
}

static bool apply(struct options *into, const struct option *option,
                  const struct setting *setting) {
    if (!setting->has_value)
        return (option->type == OPTION_SWITCH || option->type == OPTION_CHOICE) &&
               option_set(into, option, "on", 2);
    return setting->well_formed && option_set(into, option, setting->value, setting->value_length);
}

static void explain_unknown(struct text *message, const struct setting *setting) {
    text_add(message, "unknown option '%.*s' (the options are",
             (int)min_size(setting->name_length, SHOWN_MAX), setting->name);
    for (size_t i = 0; i < option_count; i++)
        text_add(message, "%s %s", i ? "," : "", option_table[i].name);
    text_add(message, ")");
}

static void explain_bad(struct text *message, const struct option *option,
                        const struct setting *setting) {
    if (!setting->well_formed)
        text_add(message, "the quotes around the value of %s do not match", option->name);
    else if (setting->value_length >= OPTION_TEXT_MAX)
        text_add(message, "the value of %s is over %d bytes long", option->name,
                 OPTION_TEXT_MAX - 1);
    else
        text_add(message, "bad value '%.*s' for %s",
                 (int)min_size(setting->value_length, SHOWN_MAX), setting->value, option->name);
    text_add(message, " (it takes ");
    option_add_form(message, option);
    text_add(message, ")");
}

uint64_t options_named_in(const char *settings) {
    uint64_t named = 0;
    while (*(settings += strspn(settings, SEPARATORS))) {
        struct setting setting;
        settings = read_setting(settings, &setting);
        const struct option *option = find_option(&setting);
        if (option) named |= UINT64_C(1) << (option - option_table);
    }
    return named;
}

int options_parse(struct options *into, const char *settings,
                  void (*complain)(const char *message, void *context), void *context) {
    int wrong = 0;
    while (*(settings += strspn(settings, SEPARATORS))) {
        struct setting setting;
        settings = read_setting(settings, &setting);
        const struct option *option = find_option(&setting);
        if (option && apply(into, option, &setting)) continue;

        char buffer[700];
        struct text message = text_in(buffer, sizeof buffer);
        if (option)
            explain_bad(&message, option, &setting);
        else
            explain_unknown(&message, &setting);
        complain(buffer, context);
        wrong++;
    }
    return wrong;
}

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

/* Without this warning, a test run that sets leak_exit_code but not track would pass without
 * checking anything. */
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
