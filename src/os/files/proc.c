#include "os/files/proc.h"

#include "os/files/file.h"
#include "os/map.h"
#include "os/output.h"

#include <string.h>
#include <unistd.h>

/* Not /proc/self, which is empty once the main thread has ended. */
#define SELF "/proc/thread-self/"

static const char *skip_fields(const char *text, int count) {
    while (count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

void proc_program_path(char *buffer, size_t size) {
    file_read_link(SELF "exe", buffer, size);
}

void proc_mapped_file(uintptr_t start, uintptr_t end, char *buffer, size_t size) {
    char path[64];
    struct text link = text_in(path, sizeof path);
    text_add(&link, "/proc/self/map_files/%zx-%zx", (size_t)start, (size_t)end);
    file_read_link(path, buffer, size);
}

void proc_command_line(char *buffer, size_t size) {
    file_read_text(SELF "cmdline", buffer, size);
}

void proc_thread_name(pid_t process, pid_t thread, char *buffer, size_t size) {
    char path[64];
    struct text name = text_in(path, sizeof path);
    text_add(&name, "/proc/%d/task/%d/comm", process, thread);
    file_read_text(path, buffer, size);
}

size_t proc_max_mappings(void) {
    enum { USUAL_LIMIT = 65530 };
    char text[16];
    file_read_text("/proc/sys/vm/max_map_count", text, sizeof text);
    return *text ? text_number(text, 10, NULL) : USUAL_LIMIT;
}

uint64_t proc_pid_namespace(void) {
    char link[32];
    file_read_link(SELF "ns/pid", link, sizeof link);
    return text_starts_with(link, "pid:[") ? text_number(link + strlen("pid:["), 10, NULL) : 0;
}

static pid_t measured;

void proc_measure_instead(pid_t process) {
    measured = process;
}

bool proc_measures_another(void) {
    return measured;
}

static const char *measured_file(const char *name, char path[static 32]) {
    struct text text = text_in(path, 32);
    if (measured)
        text_add(&text, "/proc/%d/%s", measured, name);
    else
        text_add(&text, SELF "%s", name);
    return path;
}

int proc_open_measured(const char *name) {
    char path[32];
    return file_open(measured_file(name, path), O_RDONLY);
}

uint64_t proc_resident_bytes(void) {
    char line[128], path[32];
    file_read_text(measured_file("statm", path), line, sizeof line);
    return text_number(skip_fields(line, 1), 10, NULL) * os_page_size();
}

pid_t proc_process_id(void) {
    KEEP_ERRNO();
    char link[16];
    file_read_link("/proc/self", link, sizeof link);
    return (pid_t)text_number(link, 10, NULL);
}

size_t proc_live_threads(pid_t process) {
    char path[32], line[512];
    struct text name = text_in(path, sizeof path);
    text_add(&name, "/proc/%d/stat", process);
    file_read_text(path, line, sizeof line);
    const char *after_name = strrchr(line, ')');
    if (!after_name) return 0;
    size_t threads = text_number(skip_fields(after_name, 18), 10, NULL);
    return threads && *skip_fields(after_name, 1) == 'Z' ? threads - 1 : threads;
}

/* A number from the first few lines of the calling thread's status, or -1. */
static long status_field(const char *key) {
    char status[384];
    file_read_text(SELF "status", status, sizeof status);
    const char *field = strstr(status, key);
    return field ? (long)text_number(field + strlen(key), 10, NULL) : -1;
}

size_t proc_descriptor_table_size(void) {
    long size = status_field("FDSize:");
    return (size_t)(size < 0 ? sysconf(_SC_OPEN_MAX) : size);
}

bool proc_is_traced(void) {
    KEEP_ERRNO();
    return status_field("TracerPid:") > 0;
}

void proc_prefer_for_oom_kill(void) {
    int file = file_open("/proc/self/oom_score_adj", O_WRONLY);
    os_write_all(file, "1000", 4);
    file_close(file);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME */
static struct mapping parse_mapping(const char *line) {
    const char *permissions = skip_fields(line, 1);
    const char *dash;
    uintptr_t start = text_number(line, 16, &dash);
    return (struct mapping){
        .start = start,
        .end = text_number(dash + 1, 16, NULL),
        .offset = text_number(skip_fields(line, 2), 16, NULL),
        .inode = text_number(skip_fields(line, 4), 10, NULL),
        .readable = permissions[0] == 'r',
        .writable = permissions[1] == 'w',
        .shared = permissions[3] == 's',
        .name = skip_fields(line, 5),
    };
}

static bool each_line(const char *path, void (*visit)(const char *line, void *context),
                      void *context) {
    int file = file_open(path, O_RDONLY);
    if (file < 0) return false;
    char chunk[4 * KB], line[PATH_MAX];
    size_t used = 0;
    long length;
    while ((length = file_read(file, chunk, sizeof chunk)) > 0) {
        for (long i = 0; i < length; i++) {
            if (chunk[i] != '\n') {
                if (used < sizeof line - 1) line[used++] = chunk[i];
                continue;
            }
            line[used] = '\0';
            used = 0;
            visit(line, context);
        }
    }
    file_close(file);
    return length == 0;
}

struct mapping_visitor {
    void (*visit)(const struct mapping *mapping, void *context);
    void *context;
    char *heading; /* the line that named the mapping whose details follow */
    uint64_t resident_bytes, swapped_bytes;
    bool only_resident;
};

static void visit_mapping(const char *line, void *context) {
    const struct mapping_visitor *visitor = context;
    struct mapping mapping = parse_mapping(line);
    visitor->visit(&mapping, visitor->context);
}

bool proc_each_mapping(void (*visit)(const struct mapping *mapping, void *context), void *context) {
    return each_line("/proc/self/maps", visit_mapping,
                     &(struct mapping_visitor){.visit = visit, .context = context});
}

static uint64_t bytes_in_detail(const char *line) {
    return text_number(skip_fields(line, 1), 10, NULL) * KB;
}

/* In smaps, a detail's line starts with a capital letter, and a mapping's heading never does.
 * VmFlags is each mapping's last detail. */
static void visit_detail(const char *line, void *context) {
    struct mapping_visitor *visitor = context;
    if (*line < 'A' || *line > 'Z') text_copy(visitor->heading, PATH_MAX, line);
    if (text_starts_with(line, "Rss:")) visitor->resident_bytes = bytes_in_detail(line);
    if (text_starts_with(line, "Swap:")) visitor->swapped_bytes = bytes_in_detail(line);
    if (!text_starts_with(line, "VmFlags:")) return;
    struct mapping mapping = parse_mapping(visitor->heading);
    mapping.resident_bytes = visitor->resident_bytes;
    mapping.swapped_bytes = visitor->swapped_bytes;
    mapping.is_withheld = strstr(line, " dc") || strstr(line, " wf");
    if (mapping.resident_bytes || !visitor->only_resident)
        visitor->visit(&mapping, visitor->context);
}

static bool each_with_details(struct mapping_visitor visitor) {
    char heading[PATH_MAX] = "", path[32];
    visitor.heading = heading;
    return each_line(measured_file("smaps", path), visit_detail, &visitor);
}

bool proc_each_detailed_mapping(void (*visit)(const struct mapping *mapping, void *context),
                                void *context) {
    return each_with_details((struct mapping_visitor){.visit = visit, .context = context});
}

bool proc_each_resident_mapping(void (*visit)(const struct mapping *mapping, void *context),
                                void *context) {
    return each_with_details(
        (struct mapping_visitor){.visit = visit, .context = context, .only_resident = true});
}
