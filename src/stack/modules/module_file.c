#include "stack/modules/module_file.h"

#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/map.h"

#include <string.h>
#include <sys/auxv.h>

/* Removes " (deleted)" from the end of a path that /proc gave. Returns false if the path is
 * empty. */
static bool strip_deleted(char *path) {
    static const char deleted[] = " (deleted)";
    long suffix = (long)strlen(path) - (long)strlen(deleted);
    if (suffix > 0 && strcmp(path + suffix, deleted) == 0) path[suffix] = '\0';
    return *path;
}

/* The kernel knows the path even after the game has changed directory. */
static bool path_of_mapping(const struct image *image, char *path) {
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        if (header->p_type != PT_LOAD) continue;
        uintptr_t start = image->bias + header->p_vaddr;
        proc_mapped_file(align_down(start, os_page_size()),
                         align_up(start + header->p_filesz, os_page_size()), path, PATH_MAX);
        if (strip_deleted(path)) return true;
    }
    return false;
}

static void make_absolute(const char *name, char *path) {
    bool is_relative = name[0] != '/' && strchr(name, '/');
    size_t used = is_relative && file_current_directory(path, PATH_MAX - 1) ? strlen(path) + 1 : 0;
    if (used) path[used - 1] = '/';
    struct text rest = text_in(path + used, PATH_MAX - used);
    text_add(&rest, "%s", name);
}

void module_file_path(const struct image *image, bool is_program, char *path) {
    KEEP_ERRNO();
    const char *name = image->name;
    if (name[0] != '/' && path_of_mapping(image, path)) return;
    if (is_program) proc_program_path(path, PATH_MAX);
    if (is_program && strip_deleted(path)) return;
    if (is_program && getauxval(AT_EXECFN)) name = (const char *)getauxval(AT_EXECFN);
    make_absolute(name, path);
}

static bool read_at(int file, uintptr_t offset, void *into, size_t size) {
    return file_seek(file, (off_t)offset, SEEK_SET) >= 0 &&
           file_read(file, into, size) == (ssize_t)size;
}

static bool read_section(int file, const ElfW(Ehdr) * elf, size_t index, ElfW(Shdr) * section) {
    return read_at(file, elf->e_shoff + index * sizeof *section, section, sizeof *section);
}

static uintptr_t find_eh_frame(int file) {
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
    int file = file_open(path, O_RDONLY | O_NONBLOCK);
    if (file < 0) return 0;
    uintptr_t address = find_eh_frame(file);
    file_close(file);
    return address;
}

static struct cursor part_of(struct cursor file, uint64_t offset, uint64_t size) {
    cursor_take(&file, offset);
    return cursor_take(&file, size);
}

/* Copies the item at an index of a table. */
static bool copy_item(struct cursor table, uint64_t index, void *item, size_t size) {
    struct cursor bytes = part_of(table, index * size, size);
    if (!bytes.failed) memcpy(item, bytes.at, size);
    return !bytes.failed;
}

static bool has_bytes_at(struct cursor file, uint64_t offset, const void *bytes, size_t size) {
    struct cursor part = part_of(file, offset, size);
    return !part.failed && memcmp(part.at, bytes, size) == 0;
}

/* The notes hold the build id. */
static bool is_file_of(struct cursor file, const ElfW(Ehdr) * elf, const struct image *image) {
    for (const ElfW(Phdr) *at = image->headers; at < image->headers + image->header_count; at++) {
        struct cursor notes = image_bytes_of(image, at->p_type == PT_NOTE ? at : NULL);
        if (!notes.failed && !has_bytes_at(file, at->p_offset, notes.at, cursor_left(&notes)))
            return false;
    }
    return has_bytes_at(file, elf->e_phoff, image->headers,
                        image->header_count * sizeof *image->headers);
}

static bool each_symbol_in(struct cursor file, const struct image *image, symbol_visitor *visit,
                           void *context) {
    ElfW(Ehdr) elf;
    if (!copy_item(file, 0, &elf, sizeof elf) || !is_file_of(file, &elf, image)) return false;
    ElfW(Shdr) table = {0}, strings;
    struct cursor sections = part_of(file, elf.e_shoff, elf.e_shnum * sizeof table);
    for (size_t i = 0; table.sh_type != SHT_SYMTAB; i++)
        if (!copy_item(sections, i, &table, sizeof table)) return false;
    if (!copy_item(sections, table.sh_link, &strings, sizeof strings)) return false;
    struct cursor symbols = part_of(file, table.sh_offset, table.sh_size);
    struct cursor names = part_of(file, strings.sh_offset, strings.sh_size);
    if (!cursor_left(&names) || names.end[-1]) return false;
    ElfW(Sym) symbol;
    for (size_t i = 0; copy_item(symbols, i, &symbol, sizeof symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < cursor_left(&names))
            visit(&symbol, (const char *)names.at + symbol.st_name, context);
    return true;
}

bool module_file_each_symbol(const char *path, const struct image *image, symbol_visitor *visit,
                             void *context) {
    KEEP_ERRNO();
    int file = file_open(path, O_RDONLY | O_NONBLOCK);
    off_t size = file < 0 ? 0 : file_seek(file, 0, SEEK_END);
    uint8_t *bytes = size > 0 && size <= PTRDIFF_MAX ? file_map(file, (size_t)size) : NULL;
    file_close(file);
    if (!bytes) return false;
    bool has_table =
        each_symbol_in((struct cursor){.at = bytes, .end = bytes + size}, image, visit, context);
    os_unmap(bytes, (size_t)size);
    return has_table;
}
