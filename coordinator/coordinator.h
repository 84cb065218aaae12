/* A coordinator on its socket. */
#pragma once

#include "coordinator/service.h"

enum { DEFAULT_LEASE_TIMEOUT_MS = 30000 };

struct coordinator_options {
    struct service_options service; /* but for `send` */
    const char *url;
    const struct key *key; /* NULL: the folder's own */
    /* If set, it gets the fleet's status once a second. */
    void (*publish)(const Status *status, void *data);
    void *publish_data;
};

typedef struct coordinator Coordinator;

struct coordinator *coordinator_open(const struct coordinator_options *options, struct error *err);
/* Until the descriptor `stop` is readable. */
void coordinator_serve(struct coordinator *coordinator, int stop);
void coordinator_close(struct coordinator *coordinator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coordinator, coordinator_close)
