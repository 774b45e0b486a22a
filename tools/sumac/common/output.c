#include "common/output.h"

#include "common/messages.h"
#include "common/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

struct output {
    FILE *stream;
    char *name;      /* as the user gave it */
    char *target;    /* with links followed */
    char *temporary; /* renamed over the target at the end; NULL when writing directly */
};

/* Read by the signal handler. */
static const char *volatile pending_temporary;

void output_abandon(void) {
    if (pending_temporary) unlink(pending_temporary);
}

static void remove_temporary_and_reraise(int number) {
    output_abandon();
    raise(number);
}

static void remove_on_interruption(const char *temporary) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    pending_temporary = temporary;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        action = (struct sigaction){.sa_handler = remove_temporary_and_reraise,
                                    .sa_flags = SA_RESETHAND};
        sigaction(signals[i], &action, NULL);
    }
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static char *follow_links(const char *path) {
    char *current = g_strdup(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *link = g_file_read_link(current, NULL);
        if (!link) break;
        g_autofree char *directory = g_path_get_dirname(current);
        g_free(current);
        current = link[0] == '/' ? g_strdup(link) : g_build_filename(directory, link, NULL);
    }
    return current;
}

static FILE *open_temporary(struct output *output, const struct stat *earlier) {
    if (earlier && access(output->name, W_OK) != 0) return NULL;
    output->target = follow_links(output->name);
    g_autofree char *directory = g_path_get_dirname(output->target);
    g_autofree char *temporary = g_build_filename(directory, ".sumac-XXXXXX", NULL);
    /* Block signals: one that came between making the file and setting the handlers would leave the
     * file behind. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int descriptor = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0) remove_on_interruption(output->temporary = g_steal_pointer(&temporary));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (descriptor < 0) return NULL;
    if (earlier) fchmod(descriptor, earlier->st_mode & 0777);
    return fdopen(descriptor, "w");
}

/* Returns the descriptor of this process that the path names, or -1. */
static int descriptor_named(const char *path) {
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr")) return STDERR_FILENO;
    guint64 number;
    bool is_named =
        (g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/")) &&
        g_ascii_string_to_unsigned(strstr(path, "/fd/") + strlen("/fd/"), 10, 0, G_MAXINT, &number,
                                   NULL);
    return is_named ? (int)number : -1;
}

static FILE *open_stream(struct output *output) {
    const char *path = output->name;
    /* A standard stream may be redirected to a log file, which must not be replaced. */
    int descriptor = descriptor_named(path);
    if (descriptor >= 0) return fdopen(dup(descriptor), "w");
    struct stat earlier;
    if (stat(path, &earlier) != 0)
        return errno == ENOENT && *path ? open_temporary(output, NULL) : NULL;
    return S_ISREG(earlier.st_mode) ? open_temporary(output, &earlier) : fopen(path, "we");
}

const char *output_name(const char *path) {
    return strcmp(path, "-") ? path : "standard output";
}

static bool fail_to_write(const struct output *output, int cause, GError **error) {
    bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    return fail_with(error, "cannot write %s: %s. %s", output_name(output->name), g_strerror(cause),
                     full ? "Make room, or choose another place." : "Choose another path.");
}

struct output *output_open(const char *path, GError **error) {
    struct output *output = g_new0(struct output, 1);
    output->name = g_strdup(path);
    /* With SIGXFSZ ignored, exceeding the file size limit is a write error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    output->stream = open_stream(output);
    if (output->stream) return output;
    fail_to_write(output, errno, error);
    output_free(output);
    return NULL;
}

FILE *output_stream(const struct output *output) {
    return output->stream;
}

static void clear_temporary(struct output *output) {
    pending_temporary = NULL;
    g_clear_pointer(&output->temporary, g_free);
}

bool output_commit(struct output *output, GError **error) {
    FILE *stream = g_steal_pointer(&output->stream);
    int cause = !ferror(stream) ? 0 : errno ? errno : EIO;
    progress_clear();
    if (fclose(stream) != 0) cause = errno;
    if (!cause && output->temporary && rename(output->temporary, output->target) != 0)
        cause = errno;
    if (cause) return fail_to_write(output, cause, error);
    clear_temporary(output);
    return true;
}

void output_free(struct output *output) {
    if (output->stream) fclose(output->stream);
    if (output->temporary) unlink(output->temporary);
    clear_temporary(output);
    g_free(output->name);
    g_free(output->target);
    g_free(output);
}
