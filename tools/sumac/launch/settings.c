#include "launch/settings.h"

#include "common/messages.h"
#include "launch/library.h"
#include "reader/suppressions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

GString *settings_inherit(GError **error) {
    g_autoptr(GString) settings = g_string_new(getenv("SUMAC_OPTIONS"));
    if (!settings->len || library_check_options(settings->str, error))
        return g_steal_pointer(&settings);
    g_prefix_error(error, "SUMAC_OPTIONS: ");
    return NULL;
}

static bool append_checked(GString *settings, const char *setting, GError **error) {
    if (!library_check_options(setting, error)) return false;
    g_string_append_printf(settings, "%s%s", settings->len ? "," : "", setting);
    return true;
}

static char *quoted_setting(const char *key, const char *value) {
    g_autoptr(GString) quoted = g_string_new(value);
    g_string_replace(quoted, "'", "''", 0);
    return g_strdup_printf("%s='%s'", key, quoted->str);
}

char *setting_for_output(const char *key, const char *directory, const char *pattern) {
    g_autoptr(GString) path = g_string_new(directory);
    g_string_replace(path, "%", "%%", 0);
    g_string_append_printf(path, "/%s", pattern);
    return quoted_setting(key, path->str);
}

static bool append_quoted(GString *settings, const char *key, const char *value, GError **error) {
    g_autofree char *setting = quoted_setting(key, value);
    return append_checked(settings, setting, error);
}

static bool append_output(GString *settings, const char *key, const char *path, GError **error) {
    if (!strcmp(path, "-") || g_str_has_prefix(path, "/dev/"))
        return append_quoted(settings, key, path, error);
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail_with(error, "%s: %s is a directory; name a file", key, path);
    if (!strchr(directory, '%') && access(directory, W_OK | X_OK) != 0)
        return fail_with(error, "%s: cannot write in %s: %s", key, directory, g_strerror(errno));
    if (*path == '/') return append_quoted(settings, key, path, error);
    g_autofree char *here = g_get_current_dir(), *setting = setting_for_output(key, here, path);
    return append_checked(settings, setting, error);
}

static bool append_directory(GString *settings, const char *key, const char *path, GError **error) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    if (g_mkdir_with_parents(absolute, 0777) != 0 || access(absolute, W_OK | X_OK) != 0)
        return fail_with(error, "%s: cannot write in %s: %s", key, path, g_strerror(errno));
    return append_quoted(settings, key, absolute, error);
}

static bool add_one(GString *settings, const char *argument, GError **error) {
    static const char *const outputs[] = {"dump_at_exit",      "snapshot_at_exit",
                                          "snapshot_at_crash", "snapshot_at_oom",
                                          "event_log",         NULL};
    g_auto(GStrv) halves = g_strsplit(argument, "=", 2);
    if (g_strv_length(halves) < 2 || strchr(halves[0], ','))
        return append_checked(settings, argument, error);
    g_autofree char *key = g_ascii_strdown(g_strdelimit(g_strstrip(halves[0]), "-", '_'), -1);
    const char *value = g_strstrip(halves[1]);
    if (*value && g_strv_contains(outputs, key)) return append_output(settings, key, value, error);
    if (*value && !strcmp(key, "snapshot_dir"))
        return append_directory(settings, key, value, error);
    if (!*value || strcmp(key, "suppressions") != 0)
        return append_checked(settings, argument, NULL) ||
               append_quoted(settings, key, value, error);
    g_autofree char *absolute = g_canonicalize_filename(value, NULL);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    return suppressions_read(suppressions, value, error) &&
           append_quoted(settings, key, absolute, error);
}

/* One argument may hold several settings, as SUMAC_OPTIONS does. A comma or a space separates two
 * only if KEY= follows it. An argument with a quoted value goes to the library unchanged. */
bool settings_add(GString *settings, const char *argument, GError **error) {
    if (g_regex_match_simple("^[^=]*=\\s*['\"]", argument, G_REGEX_RAW, 0))
        return append_checked(settings, argument, error);
    g_auto(GStrv) parts =
        g_regex_split_simple("(?<=\\S)[, ](?=\\s*[\\w-]+\\s*=)", argument, G_REGEX_RAW, 0);
    for (char **part = parts; *part; part++)
        if (!add_one(settings, *part, error)) return false;
    return true;
}

bool settings_add_if_given(GString *settings, const char *key, const char *value, GError **error) {
    if (!value) return true;
    if (!*value) return fail_with(error, "%s: the value is missing", key);
    g_autofree char *setting = g_strconcat(key, "=", value, NULL);
    return settings_add(settings, setting, error);
}
