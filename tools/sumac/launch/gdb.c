#include "launch/gdb.h"

#include "common/messages.h"
#include "gdb_extension.h"
#include "launch/library.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The extension is compiled into the command, so that --gdb works from a build tree too. This
 * writes it to a file, and returns the path. */
static char *write_extension(GError **error) {
    g_autofree char *directory = preload_directory(error);
    char *path = directory ? g_build_filename(directory, "sumac-gdb.py", NULL) : NULL;
    if (path && !g_file_set_contents(path, GDB_EXTENSION, -1, error))
        g_clear_pointer(&path, g_free);
    return path;
}

/* gdb and its shell must run without Sumac, so gdb starts the program through `sumac run`. */
int gdb_run(const struct program *program, char **command, struct probes probes, GError **error) {
    if (program->is_script) {
        fail_with(error,
                  "%s is a script, which gdb cannot load. Give the program that it starts,\n"
                  "or leave out --gdb, add --set break_wait=1 and attach to the game.",
                  program->path);
        return EXIT_CANNOT_RUN;
    }
    g_autofree char *extension = write_extension(error);
    if (!extension) return EXIT_CANNOT_RUN;
    g_autofree char *self = own_path();
    g_autofree char *quoted = g_shell_quote(self);
    g_autofree char *wrapper =
        g_strdup_printf("set exec-wrapper %s run%s%s --", quoted, probes.gpu ? " --gpu" : "",
                        probes.lua ? " --lua" : "");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "gdb", "-q", "-ex", wrapper, "-x", extension, "-ex", "run",
                            "--args", program->path, NULL);
    g_strv_builder_addv(builder, (const char **)command + 1);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    setenv("SUMAC_COMMAND", self, false);
    execvp(words[0], words);
    fail_with(error, "cannot run gdb: %s. Install it, or leave out --gdb.", g_strerror(errno));
    return EXIT_NOT_FOUND;
}
