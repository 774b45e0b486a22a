#include "track/export/proc.h"

#include "os/map.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not /proc/self, which is empty once the main thread has ended. */
#define SELF "/proc/thread-self/"

int proc_open(const char *path, int flags) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_LARGEFILE, 0666);
}

void proc_close(int descriptor) {
    if (descriptor >= 0) syscall(SYS_close, descriptor);
}

int proc_memory_file(void) {
    return (int)syscall(SYS_memfd_create, "sumac", MFD_CLOEXEC);
}

void proc_read_link(const char *path, char *buffer, size_t size) {
    long length = syscall(SYS_readlinkat, AT_FDCWD, path, buffer, size - 1);
    buffer[length > 0 ? length : 0] = '\0';
}

void proc_read_line(const char *path, char *buffer, size_t size) {
    int file = proc_open(path, O_RDONLY);
    long length = syscall(SYS_read, file, buffer, size - 1);
    proc_close(file);
    for (long i = 0; i < length; i++)
        if (buffer[i] == '\0' || buffer[i] == '\n') buffer[i] = ' ';
    while (length > 0 && buffer[length - 1] == ' ') length--;
    buffer[length > 0 ? length : 0] = '\0';
}

static const char *skip_fields(const char *text, int count) {
    while (count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

uint64_t proc_resident_bytes(void) {
    char line[128];
    proc_read_line(SELF "statm", line, sizeof line);
    return strtoull(skip_fields(line, 1), NULL, 10) * os_page_size();
}

size_t proc_live_threads(pid_t process) {
    char path[32], line[512];
    struct text name = text_in(path, sizeof path);
    text_add(&name, "/proc/%d/stat", process);
    proc_read_line(path, line, sizeof line);
    const char *after_name = strrchr(line, ')');
    if (!after_name) return 0;
    size_t threads = strtoul(skip_fields(after_name, 18), NULL, 10);
    return threads && *skip_fields(after_name, 1) == 'Z' ? threads - 1 : threads;
}

size_t proc_descriptor_table_size(void) {
    static const char key[] = "FDSize:";
    char status[512];
    proc_read_line(SELF "status", status, sizeof status);
    const char *field = strstr(status, key);
    return field ? strtoul(field + strlen(key), NULL, 10) : (size_t)sysconf(_SC_OPEN_MAX);
}

void proc_volunteer_for_oom_kill(void) {
    int file = proc_open("/proc/self/oom_score_adj", O_WRONLY);
    os_write_all(file, "1000", 4);
    proc_close(file);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME */
static struct mapping parse_mapping(const char *line) {
    const char *permissions = skip_fields(line, 1);
    char *dash;
    uintptr_t start = strtoul(line, &dash, 16);
    return (struct mapping){
        .start = start,
        .end = strtoul(dash + 1, NULL, 16),
        .offset = strtoull(skip_fields(line, 2), NULL, 16),
        .inode = strtoull(skip_fields(line, 4), NULL, 10),
        .readable = permissions[0] == 'r',
        .writable = permissions[1] == 'w',
        .shared = permissions[3] == 's',
        .name = skip_fields(line, 5),
    };
}

bool proc_each_mapping(void (*visit)(const struct mapping *mapping, void *context), void *context) {
    int file = proc_open("/proc/self/maps", O_RDONLY);
    if (file < 0) return false;
    char chunk[4 * KB], line[PATH_MAX];
    size_t used = 0;
    long length;
    while ((length = syscall(SYS_read, file, chunk, sizeof chunk)) > 0) {
        for (long i = 0; i < length; i++) {
            if (chunk[i] != '\n') {
                if (used < sizeof line - 1) line[used++] = chunk[i];
                continue;
            }
            line[used] = '\0';
            used = 0;
            struct mapping mapping = parse_mapping(line);
            visit(&mapping, context);
        }
    }
    proc_close(file);
    return length == 0;
}

/* Older headers lack it. See os/old_glibc.c. */
#if !__GLIBC_PREREQ(2, 32)
const char *strerrordesc_np(int error);
#endif

const char *error_text(int error) {
    if (error == ECANCELED) return "its helper process was killed";
    if (error == EDEADLK) return "this thread was interrupted inside Sumac; let it run on first";
    const char *text = strerrordesc_np(error);
    return text ? text : "The system refused";
}
