/* Sends one request to a running game over its control socket, and receives the response. */
#pragma once

#include "format/control.h"
#include "reader/snapshot.h"

#include <sys/types.h>

struct request {
    enum control_command command;
    uint32_t flags;
    const char *label;    /* may be NULL */
    const char *settings; /* for CONTROL_SET; must fit in a struct control_settings */
    unsigned timeout_ms;  /* 0: wait for as long as the game is running */
};

typedef struct response {
    struct control_reply reply;
    struct snapshot *snapshot; /* for CONTROL_SNAPSHOT, CONTROL_STATS and CONTROL_CHECK */
} Response;

/* `response` must be zeroed first. */
bool request_send(pid_t pid, struct request request, struct response *response, GError **error);

/* Asks for the status alone. False if the game is stopped, or does not answer within a second. */
bool request_status(pid_t pid, struct control_reply *reply);

/* Whether the game has tracked every block since it started. */
static inline bool reply_counts_every_block(const struct control_reply *reply) {
    return reply->levels_so_far && !reply->started_late &&
           !(reply->levels_so_far & (1 << LEVEL_OFF | 1 << LEVEL_SAMPLE));
}

void response_clear(struct response *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Response, response_clear)
