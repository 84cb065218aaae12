/* The pool of one node of a trial: the scenario's variables, fitted to a build and to what must stay fixed. */
#pragma once

#include "agent/vars/pool.h"
#include "proto/scenario.pb-c.h"

struct db;

/* What can be said without a server: specs are valid, names are removed once and added once. */
bool variables_validate(const Scenario *scenario, struct error *err);

struct pool_request {
    const TrialSpec *spec;
    const Probe *probe;
    struct settings needs;  /* what steps and replication need; they leave the pool, and the node gets them */
    struct settings config; /* the node's own, as the scenario has it */
    bool replaying; /* the build may be another than the scenario was written for, so what it lacks is no error */
};

/* Empty with --var-fuzz off. NULL if the scenario names a variable or a value that the build lacks. */
const struct pool *pool_for_node(const struct pool_request *request, struct arena *arena, struct error *err);
/* An extension's or a plugin's variables are unknown to the probe. This looks for them on the running server, once the
 * set-up SQL has run, and sends nothing if there are none. */
bool pool_confirm(const struct pool *pool, struct db *db, struct error *err);

/* The roll with this run index, with the trial's seed and the scenario's `count`. */
struct settings pool_roll_node(const struct pool *pool, uint32_t run, struct arena *arena);
/* All that goes into the config file, each name once. Later ones win: `defaults`, `roll`, the needs, the scenario's
 * config, the node's, --set. */
struct settings pool_node_config(const struct pool *pool, struct settings defaults, struct settings roll,
                                 struct arena *arena);

/* Session settings that shield checks and housekeeping from the pool: no timeouts, not read-only, the usual SQL mode.
 * Empty at `safe`. */
struct settings pool_session_pins(const struct pool *pool);
/* The same for what has no session value (super_read_only): set these server-wide before housekeeping writes. */
struct settings pool_global_pins(const struct pool *pool);
/* A variable of this node that may cause the error `code`, or NULL. `pool` may be NULL in these three. */
const char *pool_error_cause(const struct pool *pool, const char *code);
