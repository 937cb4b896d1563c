/* Hands one file to Perfetto's UI, in the browser of the user who runs it. */
#pragma once

#include "base/error.h"

#define PERFETTO_ORIGIN "https://ui.perfetto.dev"

/* The UI's security policy lets it fetch from no other local port. */
#define SERVER_HOST "127.0.0.1:9001"
#define SERVED_PATH "/trace.pftrace"
#define SERVED_ADDRESS "http://" SERVER_HOST SERVED_PATH

/* Returns the socket, or -1. */
int server_listen(struct error *error);

/* Takes a waiting connection, and answers it in the background. `file` must stay open. */
void server_accept(int listener, int file);
