/* Sends one request to a running game over its control socket, and receives the response. */
#pragma once

#include "format/control.h"
#include "reader/snapshot.h"

#include <sys/types.h>

struct request {
    enum control_command command;
    uint32_t flags;
    const char *label;   /* may be NULL */
    unsigned timeout_ms; /* 0: wait for as long as the game is running */
};

typedef struct response {
    struct control_reply reply;
    struct snapshot *snapshot; /* for CONTROL_SNAPSHOT, CONTROL_STATS and CONTROL_CHECK */
} Response;

/* `response` must be zeroed first. */
bool request_send(pid_t pid, struct request request, struct response *response, GError **error);

void response_clear(struct response *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Response, response_clear)
