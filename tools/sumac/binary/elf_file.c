#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

char *build_id_in_hex(const void *bytes, size_t size) {
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(hex, false);
}

struct elf_file *elf_file_open(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return NULL;

    elf_version(EV_CURRENT);
    struct elf_file *file = g_new0(struct elf_file, 1);
    file->descriptor = descriptor;
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_file_close(file);
        return NULL;
    }
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = build_id_in_hex(id, id_size > 0 ? (size_t)id_size : 0);
    file->path = g_strdup(path);
    return file;
}

void elf_file_close(struct elf_file *file) {
    if (!file) return;
    elf_end(file->elf);
    close(file->descriptor);
    if (file->relocations) g_array_unref(file->relocations);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

bool elf_file_has_dwarf(const struct elf_file *file) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0) return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS) continue;
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        if (name && (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"))) return true;
    }
    return false;
}

uint32_t elf_file_checksum(const struct elf_file *file) {
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, size);
}
