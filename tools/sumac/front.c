/* The program that is installed as `sumac`. It needs only libc, so a game's libraries in
 * LD_LIBRARY_PATH cannot keep it from loading. It hides the loader's variables, and replaces itself
 * with the real command, sumac-main. */
#include "common/loader_variables.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    (void)argc;
    char own[PATH_MAX] = "", path[PATH_MAX + sizeof SUMAC_MAIN];
    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    if (slash) *slash = '\0';
    snprintf(path, sizeof path, "%s/" SUMAC_MAIN, slash ? own : SUMAC_BINDIR);
    if (loader_variables_hide()) execv(path, argv);
    fprintf(stderr,
            "sumac: cannot run %s: %s\nInstall Sumac again, or move sumac and " SUMAC_MAIN
            " together.\n",
            path, strerror(errno));
    return 126; /* as a shell does */
}
