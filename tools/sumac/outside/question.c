#include "outside/question.h"

#include "common/messages.h"
#include "outside/machine.h"
#include "outside/proxy.h"
#include "snapshot/outside.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static bool write_answer(const struct outside_game *game, struct question question,
                         struct control_reply *reply, int file, struct outside_outcome *outcome) {
    if (question.kind == ASK_RELEASE) return outside_recognise(game, outcome);
    if (question.kind == ASK_STATS) return outside_stats(game, reply, file, outcome);
    if (question.kind == ASK_BLOCK) return outside_explain(game, question.address, file, outcome);
    return outside_snapshot(game, question.flags, file, outcome);
}

static bool ask_here(const struct outside_game *game, struct question question, int file,
                     struct game_answer *answer, GError **error) {
    struct outside_outcome outcome = {0};
    bool written = write_answer(game, question, &answer->reply, file, &outcome);
    answer->was_busy = outcome.was_busy;
    return written || fail_with(error, "%s", outcome.reason);
}

bool question_ask(const struct outside_game *game, const struct machine *machine,
                  struct question question, struct game_answer *answer, GError **error) {
    answer_clear(answer);
    int file = memfd_create("sumac-answer", MFD_CLOEXEC);
    if (file < 0) return fail_with(error, "cannot make a file in memory: %s", g_strerror(errno));
    bool written = machine == own_machine() ? ask_here(game, question, file, answer, error)
                                            : proxy_ask(game, question, file, answer, error);
    g_autoptr(GMappedFile) mapping = written ? g_mapped_file_new_from_fd(file, false, error) : NULL;
    close(file);
    if (mapping) answer->snapshot = g_mapped_file_get_bytes(mapping);
    return mapping;
}

void answer_clear(struct game_answer *answer) {
    if (answer->snapshot) g_bytes_unref(answer->snapshot);
    *answer = (struct game_answer){0};
}
