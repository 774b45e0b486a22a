#include "common/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *read_whole(pid_t pid, const char *name, gsize *length) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;
    return g_file_get_contents(path, &contents, length, NULL) ? contents : NULL;
}

char *proc_read(pid_t pid, const char *name) {
    return read_whole(pid, name, NULL);
}

char *proc_read_link(pid_t pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return g_file_read_link(path, NULL);
}

static const char *value_of(const char *text, const char *key) {
    g_autofree char *start = g_strconcat("\n", key, ":", NULL);
    const char *line = text ? strstr(text, start) : NULL;
    return line ? line + strlen(start) + strspn(line + strlen(start), " \t") : "";
}

uint64_t proc_number(const char *text, const char *key) {
    return strtoull(value_of(text, key), NULL, 10);
}

uint64_t proc_status_number(pid_t pid, const char *key) {
    g_autofree char *status = proc_read(pid, "status");
    return proc_number(status, key);
}

char proc_state(pid_t pid) {
    g_autofree char *status = proc_read(pid, "status");
    return *value_of(status, "State");
}

char *proc_command_line_of(pid_t pid) {
    gsize length = 0;
    char *line = read_whole(pid, "cmdline", &length);
    for (gsize i = 0; line && i + 1 < length; i++)
        if (!line[i]) line[i] = ' ';
    return line ?: g_strdup("");
}

char *proc_name_of(pid_t thread) {
    char *name = proc_read(thread, "comm");
    return name ? g_strchomp(name) : g_strdup("");
}

GArray *proc_threads_of(pid_t pid) {
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        pid_t id = (pid_t)strtol(name, NULL, 10);
        /* Only the main thread stays listed after it has ended. */
        if (id != pid || proc_state(id) != 'Z') g_array_append_val(ids, id);
    }
    return ids;
}

bool proc_program_header(pid_t pid, Elf32_Ehdr *header) {
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool is_whole = read(file, header, sizeof *header) == sizeof *header;
    close(file);
    return is_whole;
}
