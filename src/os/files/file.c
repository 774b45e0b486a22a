#include "os/files/file.h"

#include "os/syscall.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open(const char *path, int flags) {
    return (int)os_syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_LARGEFILE, 0666);
}

int file_close(int file) {
    return file >= 0 && os_syscall(SYS_close, file) != 0 ? errno : 0;
}

int file_in_memory(void) {
    return (int)os_syscall(SYS_memfd_create, "sumac", MFD_CLOEXEC);
}

ssize_t file_read(int file, void *into, size_t size) {
    return os_syscall(SYS_read, file, into, size);
}

ssize_t file_read_at(int file, void *into, size_t size, uint64_t offset) {
    return pread(file, into, size, (off_t)offset);
}

ssize_t file_write_at(int file, const void *data, size_t size, uint64_t offset) {
    return pwrite(file, data, size, (off_t)offset);
}

off_t file_seek(int file, off_t offset, int whence) {
#ifdef SYS__llseek
    off_t result = -1;
    os_syscall(SYS__llseek, file, offset >> 32, offset, &result, whence);
    return result;
#else
    return os_syscall(SYS_lseek, file, offset, whence);
#endif
}

void *file_map(int file, size_t size) {
    void *start =
        (void *)os_syscall(CALL_MMAP, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    return start == MAP_FAILED ? NULL : start;
}

void file_read_link(const char *path, char *buffer, size_t size) {
    long length = os_syscall(SYS_readlinkat, AT_FDCWD, path, buffer, size - 1);
    buffer[length > 0 ? length : 0] = '\0';
}

void file_read_text(const char *path, char *buffer, size_t size) {
    int file = file_open(path, O_RDONLY);
    long length = file_read(file, buffer, size - 1);
    file_close(file);
    for (long i = 0; i < length; i++)
        if (buffer[i] == '\0' || buffer[i] == '\n') buffer[i] = ' ';
    while (length > 0 && buffer[length - 1] == ' ') length--;
    buffer[length > 0 ? length : 0] = '\0';
}

bool file_current_directory(char *buffer, size_t size) {
    return os_syscall(SYS_getcwd, buffer, size) > 0;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

void file_delete(const char *path) {
    unlink(path);
}

bool file_make_directory(const char *path) {
    char buffer[PATH_MAX];
    struct text with_slash = text_in(buffer, sizeof buffer);
    text_add(&with_slash, "%s/", path);
    for (char *slash = buffer; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!file_exists(buffer) && mkdir(buffer, 0777) != 0 && errno != EEXIST) return false;
    }
    return access(buffer, W_OK | X_OK) == 0;
}
