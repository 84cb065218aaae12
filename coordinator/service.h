/* A coordinator but for its socket: it checks each message, has it handled, and answers after the commit. */
#pragma once

#include "common/link.h"

struct service_options {
    const char *dir;
    uint32_t generator; /* the version that agents must have */
    uint64_t lease_timeout_ms;
    /* Under `squall run`: the only keys, in place of the folder's grants. */
    const struct key *guests;
    size_t n_guests;

    void (*send)(const struct route *route, GBytes *envelope, void *data);
    void *data;
};

/* Fails if the folder has a coordinator already. */
struct service *service_open(const struct service_options *options, struct error *err);
void service_close(struct service *service);
struct store *service_store(struct service *service);

bool service_admits(struct service *service, const char *public_key);

/* A round is one transaction: begin, any number of letters, and end. There is one every SCHEDULER_TICK_MS at least. */
void service_begin(struct service *service);
void service_take(struct service *service, const struct letter *letter);
void service_end(struct service *service);

Status *service_status(struct service *service, struct arena *arena);
