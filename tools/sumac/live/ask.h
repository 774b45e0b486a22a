/* One request to a running game, and its answer. */
#pragma once

#include "common/common.h"
#include "format/control.h"

#include <sys/types.h>

struct question {
    enum control_command command;
    uint32_t flags;
    const char *label;  /* may be NULL */
    unsigned within_ms; /* 0: wait for as long as the game is running */
};

typedef struct answer {
    struct control_reply reply;
    int file;      /* the snapshot that came with it; 0 if none did */
    char path[32]; /* by which that can be opened */
} Answer;

/* `answer` starts as zero. */
bool ask(pid_t pid, struct question question, struct answer *answer, GError **error);

void answer_clear(struct answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)
