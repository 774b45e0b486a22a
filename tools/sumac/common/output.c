#include "common/common.h"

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
    char *name;   /* as the user gave it */
    char *target; /* with links followed */
    char *draft;  /* renamed over the target at the end; NULL when writing directly */
};

static const char *volatile draft_in_progress;

static void remove_draft_and_die(int number) {
    if (draft_in_progress) unlink(draft_in_progress);
    raise(number);
}

static void remove_on_interruption(const char *draft) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    draft_in_progress = draft;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        action = (struct sigaction){.sa_handler = remove_draft_and_die, .sa_flags = SA_RESETHAND};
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

static FILE *open_draft(struct output *output, const struct stat *earlier) {
    if (earlier && access(output->name, W_OK) != 0) return NULL;
    output->target = follow_links(output->name);
    g_autofree char *directory = g_path_get_dirname(output->target);
    g_autofree char *draft = g_build_filename(directory, ".sumac-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0) return NULL;
    output->draft = g_steal_pointer(&draft);
    remove_on_interruption(output->draft);
    if (earlier) fchmod(descriptor, earlier->st_mode & 0777);
    return fdopen(descriptor, "w");
}

static FILE *open_stream(struct output *output) {
    const char *path = output->name;
    /* These may lead to a log that is being appended to, which must not be replaced. */
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) return fdopen(dup(STDOUT_FILENO), "w");
    if (!strcmp(path, "/dev/stderr")) return fdopen(dup(STDERR_FILENO), "w");
    struct stat earlier;
    if (stat(path, &earlier) != 0)
        return errno == ENOENT && *path ? open_draft(output, NULL) : NULL;
    return S_ISREG(earlier.st_mode) ? open_draft(output, &earlier) : fopen(path, "we");
}

static bool fail_to_write(const struct output *output, int cause, GError **error) {
    bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    const char *name = strcmp(output->name, "-") ? output->name : "standard output";
    return fail_with(error, "cannot write %s: %s. %s", name, g_strerror(cause),
                     full ? "Make room, or choose another place." : "Choose another path.");
}

struct output *output_open(const char *path, GError **error) {
    struct output *output = g_new0(struct output, 1);
    output->name = g_strdup(path);
    /* A limit on file size is then an error like a full disk. */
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

static void forget_draft(struct output *output) {
    draft_in_progress = NULL;
    g_clear_pointer(&output->draft, g_free);
}

bool output_commit(struct output *output, GError **error) {
    FILE *stream = g_steal_pointer(&output->stream);
    int cause = !ferror(stream) ? 0 : errno ? errno : EIO;
    progress_clear();
    if (fclose(stream) != 0) cause = errno;
    if (!cause && output->draft && rename(output->draft, output->target) != 0) cause = errno;
    if (cause) return fail_to_write(output, cause, error);
    forget_draft(output);
    return true;
}

void output_free(struct output *output) {
    if (output->stream) fclose(output->stream);
    if (output->draft) unlink(output->draft);
    forget_draft(output);
    g_free(output->name);
    g_free(output->target);
    g_free(output);
}
