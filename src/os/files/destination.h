/* Writing to a path that the user gave. A regular file is replaced atomically, through a temporary
 * file beside it. Where the file system allows, the temporary file has no name until it is whole,
 * so a killed game leaves no partial file. A device, a pipe or one of the game's descriptors is
 * written directly. Nothing here allocates or takes a lock. */
#pragma once

#include "os/files/file.h"

struct destination {
    int file;
    bool borrowed; /* `file` is the game's own descriptor */
    bool is_nameless;
    char target[PATH_MAX];
    char temporary[PATH_MAX]; /* its directory while it is nameless; empty if not used */
};

/* The game's descriptor that a path such as "-" or /dev/fd/3 names, or -1. The path may be NULL. */
int destination_descriptor(const char *path);

/* Both return 0 or an errno value. If `error` is not 0, closing leaves the old file in place. */
int destination_open(struct destination *to, const char *path);
int destination_close(struct destination *to, int error);
