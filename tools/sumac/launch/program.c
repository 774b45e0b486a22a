#include "launch/program.h"

#include "binary/elf_file.h"
#include "common/messages.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4 };

struct elf_facts {
    unsigned machine; /* 0 if it is not ELF */
    char loader[256]; /* the path in PT_INTERP; empty if there is none */
};

static struct elf_facts read_elf(const char *path) {
    struct elf_facts facts = {0};
    struct elf_file *file = elf_file_open(path);
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (file && gelf_getehdr(file->elf, &header)) facts.machine = header.e_machine;
    for (int i = 0; facts.machine && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP &&
            pread(file->descriptor, facts.loader, sizeof facts.loader - 1,
                  (off_t)segment.p_offset) < 0)
            facts.machine = 0;
    elf_file_close(file);
    return facts;
}

unsigned machine_of(const char *path) {
    return read_elf(path).machine;
}

const char *machine_name(unsigned machine) {
    switch (machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_386:
        return "32-bit x86";
    case EM_AARCH64:
        return "AArch64";
    case EM_ARM:
        return "32-bit ARM";
    default:
        return "another architecture";
    }
}

/* Returns the word after `mark` at the start of the file, or NULL if the file does not start with
 * `mark`. */
static char *first_word_after(const char *mark, const char *path) {
    char line[256] = "";
    FILE *file = fopen(path, "re");
    if (!file) return NULL;
    bool has_mark = fgets(line, sizeof line, file) && g_str_has_prefix(line, mark);
    fclose(file);
    if (!has_mark) return NULL;
    const char *start = line + strlen(mark) + strspn(line + strlen(mark), " \t");
    return g_strndup(start, strcspn(start, " \t\n"));
}

/* The privilege that would make the loader ignore LD_PRELOAD, or NULL. */
static const char *privilege_of(const char *path) {
    struct stat status;
    struct statvfs volume;
    if (stat(path, &status) != 0 || (statvfs(path, &volume) == 0 && (volume.f_flag & ST_NOSUID)))
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid()) return "is setuid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid()) return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

static bool check_binary(const char *path, struct program *program, GError **error) {
    const char *privilege = privilege_of(path);
    if (privilege)
        return fail_with(error,
                         "%s %s, so the loader will not preload Sumac into it.\n"
                         "Run a plain copy of it, or link it with -lsumac.",
                         path, privilege);
    g_autofree char *dos_header = first_word_after("MZ", path);
    if (dos_header && g_str_has_suffix(path, ".exe"))
        return fail_with(error,
                         "%s is a Windows program, which has a heap of its own.\n"
                         "For a Mono game, give 'mono' as the program.",
                         path);
    struct elf_facts facts = read_elf(path);
    g_autofree char *name = g_path_get_basename(path);
    program->machine = facts.machine;
    if (facts.machine && !*facts.loader && !g_str_has_prefix(name, "ld-") &&
        strcmp(name, "ld.so") != 0)
        return fail_with(error,
                         "%s is statically linked, so Sumac cannot be preloaded into it.\n"
                         "Link it dynamically.",
                         path);
    if (strstr(facts.loader, "ld-musl"))
        return fail_with(error, "%s is built on musl, and Sumac needs glibc", path);
    return true;
}

static bool check_runnable(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail_with(error, "cannot run %s: it is a directory", path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail_with(error, "cannot run %s: it is not a regular file", path);
    if (g_str_has_suffix(path, "\r"))
        return fail_with(error, "it ends in a Windows line break. Convert the file with dos2unix.");
    return access(path, X_OK) == 0 ||
           fail_with(error, "cannot run %s: %s", path, g_strerror(errno));
}

int program_examine(const char *name, struct program *program, GError **error) {
    program->path = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);
    if (!program->path) {
        bool is_here = g_file_test(name, G_FILE_TEST_IS_REGULAR);
        fail_with(error, "there is no program '%s' on PATH%s", name,
                  is_here ? ". Put ./ before the name of one in this directory." : "");
        return EXIT_NOT_FOUND;
    }
    g_autofree char *binary = g_strdup(program->path);
    for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        if (!check_runnable(binary, error)) {
            if (depth) g_prefix_error(error, "the first line of %s names its interpreter: ", name);
            return g_file_test(binary, G_FILE_TEST_EXISTS) ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND;
        }
        char *interpreter = first_word_after("#!", binary);
        if (!interpreter) break;
        program->is_script = true;
        g_free(binary);
        binary = interpreter;
    }
    return check_binary(binary, program, error) ? 0 : EXIT_CANNOT_RUN;
}
