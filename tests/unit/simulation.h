/* A scheduler among simulated agents, on a clock and a network of the test's own. */
#pragma once

#include "common/random.h"
#include "coordinator/scheduler/scheduler.h"

enum { SIM_STEP_MS = 500, SIM_LEASE_TIMEOUT_MS = 4000, SIM_AGENT_LIMIT = 4 };

struct sim_agent {
    const char *name;
    const char *installs[3]; /* ends with NULL */
    uint32_t slots;
    unsigned trial_steps; /* how long a lease takes; 0 is 1 */
    const char *error;    /* every trial ends in this */
    const char *unfit;    /* it can run no scenario, for this reason */
    bool baseline_shows;  /* its replays show the failure */
    bool spends_budget;   /* its reductions take all their time */
    bool silent;          /* it neither runs, speaks nor hears */
    unsigned leases[3];   /* that it got, by kind */

    /* Private. */
    GPtrArray *held;
    GArray *offers;
    uint64_t heard;
    bool host_known;
};

/* Chances in percent: for each message, or for each step. */
struct sim_faults {
    unsigned lose, repeat, delay;
    unsigned crash_coordinator, restart_agent, silence_agent;
};

struct simulation {
    struct sim_agent agents[SIM_AGENT_LIMIT];
    struct sim_faults faults;
    unsigned finding_percent; /* of trials; each has a failure of its own */
    bool bundles;             /* findings come with bundles */

    struct scheduler *scheduler;
    struct store *store;
    uint64_t now_ms;
    struct rng rng;
    struct arena *arena;

    /* Private. */
    char *dir;
    GBytes *archive;
    GPtrArray *outbox, *network;
    GHashTable *logs, *ended, *taken;
    GPtrArray *acknowledged;
    uint64_t results_seen, first_trial, first_finding;
};

/* Call it with the agents and faults set. `store` may hold sweeps that have ended. */
void sim_start(struct simulation *sim, struct store *store, uint64_t seed);
/* Checks that every event that was acknowledged is in its trial's log once, and every such finding in the store. */
void sim_finish(struct simulation *sim);

/* One scenario, and the seeds from 1 to `seeds`. */
SweepRequest *sim_request(struct simulation *sim, uint64_t seeds);
uint64_t sim_submit(struct simulation *sim, const SweepRequest *request);
/* For a transaction of the test's own. */
void sim_commit(struct simulation *sim);
/* After each step it checks that every trial that began has either one job or one result. */
void sim_run(struct simulation *sim, unsigned steps);
void sim_run_to_end(struct simulation *sim, uint64_t sweep);
const SweepStatus *sim_status(struct simulation *sim, uint64_t sweep);
