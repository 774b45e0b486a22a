#include "stack/module_file.h"

#include "os/map.h"
#include "os/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool read_link(const char *link, char *path) {
    static const char deleted[] = " (deleted)";
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length <= 0) return false;
    path[length] = '\0';
    long suffix = length - (long)strlen(deleted);
    if (suffix > 0 && strcmp(path + suffix, deleted) == 0) path[suffix] = '\0';
    return true;
}

/* The kernel knows the path even after the game has changed directory. */
static bool path_of_mapping(const struct image *image, char *path) {
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        if (header->p_type != PT_LOAD) continue;
        uintptr_t start = image->bias + header->p_vaddr;
        char buffer[64];
        struct text link = text_in(buffer, sizeof buffer);
        text_add(&link, "/proc/self/map_files/%zx-%zx", (size_t)align_down(start, os_page_size()),
                 (size_t)align_up(start + header->p_filesz, os_page_size()));
        if (read_link(buffer, path)) return true;
    }
    return false;
}

static void make_absolute(const char *name, char *path) {
    bool is_relative = name[0] != '/' && strchr(name, '/');
    long used = is_relative ? syscall(SYS_getcwd, path, PATH_MAX - 1) : 0;
    if (used > 0) path[used - 1] = '/';
    used = used > 0 ? used : 0;
    struct text rest = text_in(path + used, PATH_MAX - used);
    text_add(&rest, "%s", name);
}

void module_file_path(const struct image *image, bool is_program, char *path) {
    KEEP_ERRNO();
    const char *name = image->name;
    if (name[0] != '/' && path_of_mapping(image, path)) return;
    if (is_program && read_link("/proc/thread-self/exe", path)) return;
    if (is_program && getauxval(AT_EXECFN)) name = (const char *)getauxval(AT_EXECFN);
    make_absolute(name, path);
}

static bool read_at(long file, uintptr_t offset, void *into, size_t size) {
    return syscall(SYS_lseek, file, offset, SEEK_SET) >= 0 &&
           syscall(SYS_read, file, into, size) == (long)size;
}

static bool read_section(long file, const ElfW(Ehdr) * elf, size_t index, ElfW(Shdr) * section) {
    return read_at(file, elf->e_shoff + index * sizeof *section, section, sizeof *section);
}

static uintptr_t find_eh_frame(long file) {
    static const char wanted[] = ".eh_frame";
    ElfW(Ehdr) elf;
    ElfW(Shdr) names, section;
    if (!read_at(file, 0, &elf, sizeof elf) || !read_section(file, &elf, elf.e_shstrndx, &names))
        return 0;
    for (size_t i = 0; i < elf.e_shnum && read_section(file, &elf, i, &section); i++) {
        char name[sizeof wanted];
        if (!read_at(file, names.sh_offset + section.sh_name, name, sizeof name)) continue;
        if (memcmp(name, wanted, sizeof name) == 0) return section.sh_addr;
    }
    return 0;
}

uintptr_t module_file_eh_frame(const char *path) {
    KEEP_ERRNO();
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return 0;
    uintptr_t address = find_eh_frame(file);
    syscall(SYS_close, file);
    return address;
}
