/* Unix sockets that carry packets. A server's descriptors are non-blocking, and all are
 * close-on-exec. Nothing here allocates or takes a lock. */
#pragma once

#include "base/base.h"

#include <poll.h>

enum { SOCKET_PATH_MAX = 108 }; /* with its terminator */

/* Listens at `path`, in a directory that is made if need be and must be private to this user. On
 * failure, returns -1 and sets errno and *failed_step. */
int socket_listen(const char *directory, const char *path, const char **failed_step);

/* Whether the socket's name has been removed from its directory. */
bool socket_is_unlinked(const char *path);
void socket_unlink(const char *path);

/* The client's side: a blocking connection, or -1. A name that starts with @ is abstract. */
int socket_connect(const char *path);

/* A new client, or -1 with errno set. */
int socket_accept(int listener);
bool socket_peer_is_this_user(int client);

/* The client's pid, or 0 if the client is outside this pid namespace. */
int socket_peer_process(int client);

/* Sends one packet, with these descriptors. */
enum { SOCKET_FILES_MAX = 4 };
bool socket_send(int client, const void *packet, size_t size, const int *files, size_t file_count);

/* Receives one packet without waiting. Returns false unless there was one of exactly this size. */
bool socket_receive(int client, void *packet, size_t size);

/* Like poll. */
int socket_poll(struct pollfd *sockets, size_t count, int timeout_ms);
