/* Finds a module's binary and debug files. A file is returned only if it has the wanted build id,
 * so a player's snapshot needs only the debug file of the player's build. Build ids are in hex. A
 * "debug directory" is one that the user gave with --debug-dir. */
#pragma once

#include "binary/elf_file.h"

struct search_options {
    char **debug_dirs;   /* more places to find binaries and debug files; NULL-terminated */
    gboolean debuginfod; /* fetch missing files from the servers in DEBUGINFOD_URLS */
};

/* `options` may be NULL. */
struct search *search_new(const struct search_options *options);
void search_free(struct search *search);

/* Gives the game's pid. While the game runs, its program can be read through /proc/PID/exe even if
 * the file has been rebuilt. */
void search_set_game(struct search *search, unsigned pid);

/* Finds a binary: at `path`, as the running game's program, or under any name in a debug directory.
 * Sets `changed` if the file at `path` is of another build. */
struct elf_file *search_binary(struct search *search, const char *path, const char *build_id,
                               bool *changed);

/* Finds the separate debug file of the binary that was at `path`. `binary` may be NULL. The places,
 * in order:
 * - .build-id/ in each debug directory, and in /usr/lib/debug;
 * - the file that the binary's .gnu_debuglink names;
 * - BINARY.debug;
 * - a file of any name under a debug directory;
 * - with --debuginfod, the servers in DEBUGINFOD_URLS.
 * A binary with no build id can use only .gnu_debuglink, which has a checksum. */
struct elf_file *search_debug_file(struct search *search, const char *path, const char *build_id,
                                   const struct elf_file *binary);

/* Finds the file into which dwz has moved the DWARF that several debug files share. */
struct elf_file *search_shared_debug_file(struct search *search, const struct elf_file *debug_file,
                                          const char *name, const char *build_id);

/* A game in a container records paths from the container's root. This gives the path of that root,
 * for the game that the command is talking to, and takes ownership of the string. NULL means that
 * the game has this process's root. */
void game_root_set(char *root);

/* Translates a path that the game recorded into one that works in this process. The caller frees
 * it. */
char *game_root_find(const char *path);
