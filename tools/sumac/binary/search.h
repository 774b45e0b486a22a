/* Finds a module's binary and debug files. A file is returned only if it is of the same build.
 * Build ids are in hex. docs/report.md lists the places that are searched. */
#pragma once

#include "binary/elf_file.h"

struct search_options {
    char **debug_dirs;   /* more places to find binaries and debug files; NULL-terminated */
    gboolean debuginfod; /* fetch missing files from the servers in DEBUGINFOD_URLS */
};

/* `options` may be NULL. */
struct search *search_new(const struct search_options *options);
void search_free(struct search *search);

/* While a game runs, its program can still be read though the file has been rebuilt. */
void search_set_game(struct search *search, unsigned pid);

/* Finds the binary at `path` or in a debug directory. Sets `changed` if `path` was rebuilt. */
struct elf_file *search_binary(struct search *search, const char *path, const char *build_id,
                               bool *changed);

/* Finds the separate debug file of the binary that was at `path`. `binary` may be NULL. */
struct elf_file *search_debug_file(struct search *search, const char *path, const char *build_id,
                                   const struct elf_file *binary);

/* Finds the file into which dwz has moved the DWARF that several debug files share. */
struct elf_file *search_shared_debug_file(struct search *search, const struct elf_file *debug_file,
                                          const char *name, const char *build_id);

/* The paths that a game records are those of its container, if it is in one. */

/* Takes over the path of the root of the game that the command is speaking to. NULL is this root.
 */
void game_root_set(char *root);

/* Where a file that the game named is to be found from here. The caller frees it. */
char *game_root_find(const char *path);
