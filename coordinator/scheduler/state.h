/* What the scheduler's files share. All but the agents mirrors the store. */
#pragma once

#include "coordinator/scheduler/scheduler.h"
#include "coordinator/sweep.h"
#include "coordinator/triage/triage.h"

/* A trial, or a task on one of its findings. It waits in its sweep's queue, or has a lease. */
struct job {
    uint64_t id;
    LeaseKind kind;
    struct sweep *sweep;
    uint64_t trial;
    uint64_t finding;
    struct planned_trial plan;
    uint32_t scenario;
    char *install; /* "" is any */
    uint32_t attempts;
    uint32_t setbacks; /* attempts that were lost or went wrong */
    char *avoid;       /* the agent on which it last went wrong */
};

/*  from       to         when
 *  running    complete   the result comes. A trial's job ends here, and the slot is free
 *  complete   (gone)     no bundle is wanted of it any more. A task's job ends here
 *  any        lost       its agent is silent, or does not have it. Its job waits for another
 *  lost       late       its agent turns up with it. It is stopped, and only its findings and events count */
struct lease {
    uint64_t id;
    LeaseKind kind;
    uint32_t attempt;
    struct member *agent;
    struct sweep *sweep; /* NULL if it is late */
    struct job *job;     /* NULL if it is late, or its trial has ended */
    TrialPlace *place;
    uint64_t received;
    uint64_t statements;
    uint32_t findings;
    uint32_t uploads;
    struct chore *chore; /* its bundle is being packed or unpacked */
    bool packed;         /* the bundle of its task is ready to go */
    uint64_t download_offset;
    bool complete;
    bool confirmed; /* the agent is known to have had it */
    bool listed;    /* in the pulse that is being read */
    uint64_t heard_ms;
};

struct sweep {
    uint64_t id;
    struct arena *arena;
    const SweepRequest *request;
    uint64_t lane_length;
    uint64_t *next; /* for each lane */
    uint64_t created_ms;
    uint64_t started_ms;
    bool closed; /* its trials are cut off */
    bool ending; /* so are its tasks */
    GQueue waiting_trials;
    GQueue waiting_tasks;
    uint64_t leases;
    uint64_t served; /* its latest lease */
    uint64_t running_trials;
    uint64_t running_tasks;
    uint64_t live_statements; /* of the trials that run */
};

/* How an agent stands with a sweep. */
struct standing {
    uint64_t sweep;
    Fit *fit; /* NULL until it has answered the offer */
    uint64_t offered_ms;
    uint32_t offers;
    uint32_t errors_in_a_row;
    uint64_t aside_until_ms;
    char *last_error;
};

struct member {
    char *owner; /* its key's name, a space and its instance */
    char *name;
    struct route route;
    Host *host; /* NULL until it has said */
    uint64_t host_stamp;
    uint32_t slots;
    uint32_t busy;
    char *note;
    bool drained;
    bool starting;
    bool leaving;
    bool hungry; /* it is in the scheduler's list */
    uint64_t heard_ms;
    GPtrArray *leases;
    GHashTable *standings; /* by sweep */
};

struct scheduler {
    struct scheduler_options options;
    struct store *store;
    struct triage *triage;
    struct arena *scratch; /* emptied by each call from outside */
    uint64_t now_ms;
    uint64_t checked_ms; /* when agents and leases were last checked for silence */
    uint64_t opened_ms;
    uint64_t newest_lease;

    GPtrArray *sweeps;    /* those that run */
    GHashTable *agents;   /* by owner */
    GHashTable *leases;   /* by id */
    GPtrArray *hungry;    /* agents that may be able to take a lease */
    bool more_work;       /* any of them may */
    bool leases_in_doubt; /* a silent agent has some, so work may come back */
    uint64_t slots;
    uint64_t running_tasks;
    Status totals;
    GThreadPool *chores;
    GAsyncQueue *finished_chores;
};

/* A copy on the heap, for `message_drop`: an arena for each agent or lease would be mostly empty. */
void *message_keep(const void *message);
void message_drop(void *message);
/* Text from an agent, fit for a terminal. The caller frees it. */
char *tame_text(const char *text, size_t limit);

/* sweeps.c */
struct sweep *sweep_find(const struct scheduler *scheduler, uint64_t id);
void sweeps_load(struct scheduler *scheduler);
void sweep_free(struct sweep *sweep);
/* Whether a lane has a trial left to start. */
bool sweep_lane_open(const struct scheduler *scheduler, const struct sweep *sweep, size_t lane);
/* When everything stops so as to meet the deadline, or UINT64_MAX. */
uint64_t sweep_cutoff_ms(const struct sweep *sweep);
/* Cuts off what a deadline or --fail-fast says. */
void sweeps_enforce(struct scheduler *scheduler);
/* Ends those that have nothing left. */
void sweeps_finish(struct scheduler *scheduler);

/* jobs.c */
struct job *job_new_trial(struct scheduler *scheduler, struct sweep *sweep, size_t lane, const InstallFit *fit);
/* Queues what comes after `done` for a finding that has its bundle: a reduction, a baseline replay or nothing. */
void job_queue_task(struct scheduler *scheduler, uint64_t sweep, uint64_t trial, uint64_t finding, const char *install,
                    LeaseKind done);
void job_wait(struct scheduler *scheduler, struct job *job);
void job_free(struct job *job);
/* Ends a task that is not to be run, and queues the next. */
void job_skip(struct scheduler *scheduler, struct job *job);
/* Ends a waiting job of a sweep that is cut off. */
void job_cut_off(struct scheduler *scheduler, struct job *job);
/* Ends the lease's job, or has it wait for another attempt. */
void job_conclude(struct scheduler *scheduler, struct lease *lease, const Result *result);
void jobs_load(struct scheduler *scheduler);
/* With no agent and no server yet. */
TrialPlace *job_place(struct scheduler *scheduler, const struct job *job);
/* `stats` may be NULL. */
uint64_t stats_statements(const Stats *stats);

/* leases.c */
double lease_age_s(const struct scheduler *scheduler, const struct lease *lease);
void lease_grant(struct scheduler *scheduler, struct member *agent, struct job *job, const char *install);
/* The lease in the store with this id, or NULL. With an `agent`, only a lost one of that agent's. */
struct lease *lease_load(struct scheduler *scheduler, uint64_t id, struct job *job, const struct member *agent);
/* Takes it out of the agent's slot. */
void lease_vacate(struct scheduler *scheduler, struct lease *lease);
void lease_lose(struct scheduler *scheduler, struct lease *lease);
void lease_free(struct lease *lease);
/* The time that a reduction may take if it starts now. */
uint64_t lease_budget_ms(const struct scheduler *scheduler, const struct sweep *sweep);
/* Whether the agent has more to hear than that its records are in. */
bool lease_needs_ack(const struct lease *lease);
/* Tells the agent how the lease stands, and lets go of it if all is in. `lease` may be NULL. */
Ack *lease_acknowledge(struct scheduler *scheduler, uint64_t id, struct lease *lease);
/* Tells agents at once of the leases that their sweep has cut off. */
void leases_stop(struct scheduler *scheduler, const struct sweep *sweep);
void leases_lose(struct scheduler *scheduler, const struct sweep *sweep);

/* intake.c */
void intake_batch(struct scheduler *scheduler, struct lease *lease, const Batch *batch);

/* bundles.c */
void bundles_open(struct scheduler *scheduler);
/* Goes on with the leases whose bundles have been packed or unpacked. */
void bundles_advance(struct scheduler *scheduler);
void bundles_close(struct scheduler *scheduler);
void bundle_want(struct scheduler *scheduler, struct lease *lease, const char *name, uint64_t finding, bool is_new);
/* The next chunk that is wanted of the lease. */
Chunk *bundle_wanted(struct scheduler *scheduler, const struct lease *lease);
void bundle_receive(struct scheduler *scheduler, struct lease *lease, const Chunk *chunk);
/* NULL until the bundle is packed; the chunk is then sent by itself. */
Chunk *bundle_send(struct scheduler *scheduler, struct lease *lease, uint64_t offset);
/* Removes the files of its transfers. */
void bundle_tidy(struct scheduler *scheduler, const struct lease *lease);

/* agents.c */
struct member *member_get(struct scheduler *scheduler, const char *owner);
void member_free(struct member *agent);
void member_wake(struct scheduler *scheduler, struct member *agent);
void member_order(struct scheduler *scheduler, const struct member *agent, Orders *orders);
struct standing *member_standing(struct member *agent, const struct sweep *sweep);
/* Counts a trial that ended in `error`, or with NULL one that did not. */
void member_note_error(struct scheduler *scheduler, struct member *agent, const struct sweep *sweep, const char *error);
const HostInstall *member_install(const struct member *agent, const char *name);
bool member_present(const struct scheduler *scheduler, const struct member *agent);
void agents_expire(struct scheduler *scheduler);

/* dispatch.c */
void dispatch_leases(struct scheduler *scheduler);
/* Whether there is anything that the agent could run, or has yet to be asked about. */
bool dispatch_has_work(struct scheduler *scheduler, struct member *agent);
/* Whether an agent but `other` could run the job. */
bool dispatch_elsewhere(struct scheduler *scheduler, const struct job *job, const struct member *other);
/* Fills in why some of the sweep's work cannot be handed out. */
void dispatch_explain(struct scheduler *scheduler, struct sweep *sweep, SweepStatus *status, struct arena *arena);
