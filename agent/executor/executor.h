/* The one executor: runs the generator's epochs, or a recorded case, on a cluster. It reports findings and stats to
 * the recorder. A function that returns false speaks of a fault of the host or of Squall, never of a finding. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/case.pb-c.h"

struct cluster;
struct recorder;

/* All of it outlives the executor. */
struct executor_setup {
    const TrialSpec *spec;
    struct cluster *cluster; /* booted, with the scenario's set-up SQL done */
    struct recorder *recorder;
    const char *log_dir; /* exists; for sql-conn-<worker>.log. NULL: no logs */
    const char *scratch; /* exists; for the journal */
    double time_scale;   /* multiplies every time limit */
};

struct executor *executor_new(const struct executor_setup *setup);
/* Ends a workload that still runs, records the last stats, and closes the logs. */
void executor_free(struct executor *executor);

/* Starts the workers and returns at once, so that the caller can run other steps meanwhile. The epoch that the last
 * workload step left unfinished carries on. */
void executor_start_workload(struct executor *executor, const WorkloadStep *step);
/* Waits for at most `limit_ms`, and says whether the workload has ended. */
bool executor_await_workload(struct executor *executor, uint64_t limit_ms);
/* Waits until the workload has ended. No transaction is open afterwards. */
bool executor_finish_workload(struct executor *executor, struct error *err);

/* The `check` step: runs the epoch's checks of these names ("all": each) on every node that is up, after catch-up.
 * Not during a workload. */
bool executor_check(struct executor *executor, char *const *names, size_t n_names, struct error *err);

/* Go around every step that acts on nodes (not `workload`, `check` or `repeat`), one step at a time, also during a
 * workload. The step is journaled, no epoch turns over meanwhile, and no stall counts as a hang. */
void executor_begin_step(struct executor *executor, const Step *step);
void executor_end_step(struct executor *executor);

/* Runs the case's operations in their recorded order across connections, and moves on when one blocks. Hands each
 * step to `run_step`, which need not call `executor_begin_step`. Sets each operation's `result` anew ("" if skipped).
 */
bool executor_replay(struct executor *executor, Case *recorded,
                     bool (*run_step)(void *context, const Step *step, struct error *err), void *context,
                     struct error *err);

/* Any thread may call the functions below. */

/* Makes whatever runs return soon, and nothing run after it: for a crash or a deadline. A hang calls it too. */
void executor_stop(struct executor *executor);
bool executor_stopped(const struct executor *executor);

/* Why too little ran for a `pass`, or NULL. */
const char *executor_shortfall(struct executor *executor, struct arena *arena);

/* Writes a packed Case to `path`: `head`, which has no operations, and then the journal: earlier steps, the toggles
 * still in force, and the epoch so far. Call it while the finding is reported, before the epoch can turn over. */
bool executor_write_case(struct executor *executor, const Case *head, const char *path, struct error *err);
