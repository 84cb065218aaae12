/* Hands trials and tasks to agents, and takes in what they send back. It is given the time and touches no socket.
 *
 * Every call runs in a transaction of the caller's. What the scheduler sends may leave only after the commit. After a
 * rollback it must be opened again, as after a crash. */
#pragma once

#include "common/link.h"
#include "coordinator/store.h"

/* Event lines of one trial. */
struct trial_lines {
    uint64_t sweep;
    uint64_t trial;
    const char *agent;
    uint64_t offset; /* in the trial's log. After a rollback, other lines may come for the same place */
    const GString *text;
};

struct scheduler_options {
    struct store *store;
    const char *dir; /* for bundles */
    uint64_t lease_timeout_ms;

    void (*send)(const struct route *route, Orders *orders, void *data);
    bool (*log)(const struct trial_lines *lines, void *data, struct error *err);
    void *data;
    bool one_thread; /* bundles are packed and unpacked at once, so that a simulation repeats */
};

typedef struct scheduler Scheduler;

/* Takes up the sweeps and leases that are in the store. */
struct scheduler *scheduler_open(const struct scheduler_options *options, uint64_t now_ms);
void scheduler_close(struct scheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scheduler, scheduler_close)

/* Moves the clock, which never goes back; gives up on silent agents, ends what is over, and hands out leases.
 * Call it after the other calls of a transaction, and at least every SCHEDULER_TICK_MS. */
void scheduler_advance(struct scheduler *scheduler, uint64_t now_ms);
enum { SCHEDULER_TICK_MS = 100 };

/* `key_name` is of an agent's key that is granted. Nothing in `news` is trusted. */
void scheduler_hear(struct scheduler *scheduler, const char *key_name, const struct route *route, const News *news);

/* The new sweep's id, or that of the sweep which has this token. 0 if it is refused. */
uint64_t scheduler_submit(struct scheduler *scheduler, uint64_t token, const SweepRequest *request, struct error *err);
/* Stops its leases. A sweep that has ended is left as it is. */
bool scheduler_cancel(struct scheduler *scheduler, uint64_t sweep, const char *why, struct error *err);
/* Ends a sweep at once, without waiting for its agents. */
void scheduler_abandon(struct scheduler *scheduler, uint64_t sweep, const char *why);
bool scheduler_drain(struct scheduler *scheduler, const DrainRequest *request, struct error *err);
struct triage *scheduler_triage(struct scheduler *scheduler);

/* These only read, so they need no transaction. */
bool scheduler_is_running(const struct scheduler *scheduler, uint64_t sweep);
/* The given sweep, or with 0 those that run and the last few that ended. */
Status *scheduler_status(struct scheduler *scheduler, uint64_t sweep, bool with_agents, struct arena *arena);
