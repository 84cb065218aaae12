/* The one executor: runs the generator's epochs, or a recorded case, on a cluster. It reports findings, stats and its
 * own faults to the recorder. Once the trial has halted, whatever runs here returns soon. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/case.pb-c.h"

struct cluster;
struct node;
struct recorder;
struct watch;

/* All of it outlives the executor. */
struct executor_setup {
    const TrialSpec *spec;
    struct cluster *cluster; /* booted, with the scenario's set-up SQL done */
    struct recorder *recorder;
    const char *log_dir; /* exists; for sql-conn-<worker>.log. NULL: no logs */
    double time_scale;   /* multiplies every time limit */
};

struct executor *executor_new(const struct executor_setup *setup);
/* Closes the connections and the logs, and records the last stats. No workload runs. */
void executor_free(struct executor *executor);
struct watch *executor_watch(const struct executor *executor);

/* Starts the workers and returns at once, so that the caller can run other steps meanwhile. The epoch that the last
 * workload step left unfinished carries on. */
void executor_start_workload(struct executor *executor, const WorkloadStep *step);
/* Waits until this much of the step's time or actions is spent, or until it cannot get further before another step
 * has run. False if the workload has ended. */
bool executor_await_progress(struct executor *executor, double fraction);
/* Waits until the workload has ended. No transaction is open afterwards. */
void executor_finish_workload(struct executor *executor);

/* The `check` step: runs the checks of these names ("all": each) on every node that is up, after catch-up. Not during a
 * workload. */
void executor_check(struct executor *executor, char *const *names, size_t n_names);

/* Go around every step that acts on nodes (not `workload`, `check` or `repeat`), one step at a time, also during a
 * workload. The step is journaled, and no epoch turns over meanwhile. */
void executor_begin_step(struct executor *executor, const Step *step);
void executor_end_step(struct executor *executor);

/* Runs the case's operations in their recorded order across connections, and moves on when one blocks. Hands each
 * step to `run_step` on the calling thread, which need not call `executor_begin_step`. Sets each operation's `started`,
 * `ended` and `result` anew (0 and "" if it was skipped). Connections stay for the next call. */
void executor_replay(struct executor *executor, Case *recorded, void (*run_step)(void *context, const Step *step),
                     void *context);

/* Any thread may call the functions below. */

/* Why too little ran for a `pass`, or NULL. */
const char *executor_shortfall(struct executor *executor, struct arena *arena);

/* Gives `crash` the sequence number, text and features of the statement whose answer that session of `node` never got.
 * With a `session_id` of 0 it takes the oldest such statement since the node was last disturbed. */
void executor_explain_crash(struct executor *executor, const struct node *node, uint64_t session_id, Finding *crash,
                            struct arena *arena);

/* Writes the journal to `path`, as a packed Case with nothing but operations: earlier steps, the toggles still in
 * force, and the epoch so far. Flushes the logs too. Call it before the epoch can turn over. */
bool executor_write_case(struct executor *executor, const char *path, struct error *err);
