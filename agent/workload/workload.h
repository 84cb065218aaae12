/* The generator, as the executor sees it. What it returns is a pure function of its arguments: it never looks at a
 * result or a clock. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/case.pb-c.h"

/* Changes whenever a seed's SQL does. */
enum { GENERATOR_VERSION = 1 };

struct pool;

/* Operations for one connection to run in order. */
struct script {
    Operation **operations;
    size_t n_operations;
};

struct workload_worker {
    const char *name; /* names its random streams */
    const WorkerGroup *group;
    const struct pool *pool; /* its node's variables; NULL with --var-fuzz off */
    bool read_only;          /* its node is a replica */
};

/* Outlives the epochs made from it. */
struct workload {
    uint64_t seed;
    const Scenario *scenario;
    const ServerInfo *server; /* the oldest among the nodes */
    bool published;           /* logical replication: tables need keys, and take no owned DDL */
    const struct workload_worker *workers;
    size_t n_workers;
};

/* Refuses an unknown mix, action, feature or placeholder, and names the nearest known one. */
bool workload_validate(const Scenario *scenario, struct error *err);
/* The same for a workload step's weights. */
bool workload_validate_weights(const Scenario *scenario, Weight *const *weights, size_t n_weights, struct error *err);

/* A schema, the features that are on, and a plan for each worker. Epochs count from 1. */
struct epoch *epoch_new(const struct workload *workload, uint32_t number);
void epoch_free(struct epoch *epoch);

/* These run while no worker does, and the first two come before any action. The scripts live in `arena`. */
struct script epoch_schema(struct epoch *epoch, struct arena *arena);   /* on the primary, and on each subscriber */
struct script epoch_load(struct epoch *epoch, struct arena *arena);     /* on the primary, after the schema */
struct script epoch_verify(struct epoch *epoch, struct arena *arena);   /* checks; reads only, so on any node */
struct script epoch_teardown(struct epoch *epoch, struct arena *arena); /* wherever the schema ran */

/* Lays a workload step's weights over every worker's own, until the next call. */
void epoch_set_weights(struct epoch *epoch, Weight *const *weights, size_t n_weights);
/* Whether `worker` has done its share of the epoch. A rate-limited worker never has, and nobody waits for it. */
bool epoch_worker_done(const struct epoch *epoch, size_t worker);
/* The worker's next action, which may be empty. Each worker's thread may call this at the same time as the others. */
struct script epoch_next_action(struct epoch *epoch, size_t worker, struct arena *arena);
