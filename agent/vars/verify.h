/* Tries every value of a pool, under every mechanism, on real servers. */
#pragma once

#include "agent/node/host.h"
#include "agent/vars/pool.h"
#include "proto/scenario.pb-c.h"

struct misfit {
    Mechanism mechanism;
    const Setting *setting; /* its name is empty if a whole roll failed */
    const char *reason;
};

struct verification {
    size_t variables;
    size_t tried[MECHANISM__STARTUP + 1];
    struct misfit *misfits;
    size_t n_misfits;
};

/* `spec` has one node, and `pool` is that node's. A value is a misfit if the server refuses it, or does not then have
 * it. Ranges of more than 16 values are tried at 16 points, both ends among them. False is for a fault of the host's.
 */
bool verify_variables(const TrialSpec *spec, const struct trial_host *host, const struct pool *pool,
                      struct verification *result, struct arena *arena, struct error *err);
