/* Answering the requests of format/control.h. Nothing that a client sends is trusted. */
#pragma once

/* Reads one request from a client that has sent something, and answers it. It waits for the client
 * only when registers or settings are to follow, and then with a time limit. */
void control_serve(int client);

/* Tells a client why it will not be served. */
void control_refuse(int client, const char *reason);
