/* What all parts of an executor share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "agent/executor/journal.h"
#include "agent/executor/owned.h"

struct node;
struct session;

struct execution {
    const TrialSpec *spec;
    struct cluster *cluster;
    struct recorder *recorder;
    const char *log_dir;
    double time_scale;
    const struct phrases *phrases;
    struct workload workload;

    struct watch *watch;
    struct owned *owned;
    struct journal *journal;

    atomic_bool replaying;
    atomic_bool winding_down; /* the workers are to end, and a step that frees one will not come */
    atomic_uint invalid_statements;
    _Atomic int64_t narrowing_paid_at; /* when the time spent on narrowing wrong results is back within its share */
    atomic_uint schema_objects, refused_objects; /* that the epochs' schemas were to make, and could not */

    /* Operations that ignore snapshots. */
    _Atomic uint64_t disturbances_begun, disturbances_ended;
    _Atomic uint64_t calm_at_catch_up; /* the mark when the replicas last had everything */

    pthread_mutex_t lock; /* for all below */
    GPtrArray *sessions;  /* only grows */
    double workload_s;
    int64_t workload_began; /* 0 between workload steps */
};

bool execution_halted(const struct execution *execution);
/* Returns early, with false, at a halt. */
bool execution_sleep(const struct execution *execution, uint32_t ms);
/* A time limit, scaled. */
uint32_t execution_ms(const struct execution *execution, uint32_t ms);

/* The session at `index`, or NULL past the last. */
struct session *execution_session(struct execution *execution, size_t index);

/* Whether the primary runs, and the replicas that its commits wait for are linked to it. */
bool execution_can_commit(const struct execution *execution);

/* No operation that ignores snapshots overlapped the time from the mark until the second call. */
uint64_t execution_calm_mark(const struct execution *execution);
bool execution_calm_since(const struct execution *execution, uint64_t mark);

void execution_begin_workload(struct execution *execution);
void execution_end_workload(struct execution *execution);
/* Totals so far, without housekeeping. */
Stats *execution_stats(struct execution *execution, struct arena *arena);
void execution_record_stats(struct execution *execution);
