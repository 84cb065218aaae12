/* All the leases that an agent holds, and their folders. */
#pragma once

#include "agent/holding.h"
#include "agent/shelf.h"

struct leases {
    char *state_folder;
    char *trials_folder;
    struct shelf *shelf;
    GPtrArray *held; /* of struct holding */
};

/* Takes up what an earlier agent left in `dir`, which is absolute. */
void leases_open(struct leases *leases, const char *dir, uint64_t quota_bytes);
void leases_close(struct leases *leases);

struct holding *leases_find(const struct leases *leases, uint64_t id);
/* With a NULL `host`, it is handed back. */
void leases_take(struct leases *leases, const Lease *lease, const struct trial_host *host);
void leases_stop_all(struct leases *leases);
/* Hours more than the longest wait that the lease asks for. */
double leases_silence_limit_s(const Assignment *assignment);
/* Stops those that have been silent for far too long, and lets go of those that the coordinator is done with. */
void leases_tidy(struct leases *leases);
