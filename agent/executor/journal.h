/* What has run, kept so that it can be written as a Case. A worker's plan is a pure function of the seed, so its lane
 * holds only the times and results, and the operations are generated again when a case is wanted. Any thread may call
 * these, but each lane has one writer. */
#pragma once

#include "agent/executor/phrases.h"
#include "agent/workload/workload.h"

/* Of a long epoch, a case holds about this many of the newest operations, and of the older ones those that made or
 * dropped an object or changed a setting. */
enum { JOURNAL_OPERATIONS = 100000 };

/* The arguments outlive the journal. */
struct journal *journal_new(const struct workload *workload);
void journal_free(struct journal *journal);

/* Forgets the epoch before, but for its steps and the toggles that are still in force. No worker runs. */
void journal_begin_epoch(struct journal *journal, uint32_t number);
/* Mirrors `epoch_set_weights`. `step` outlives the journal. */
void journal_set_weights(struct journal *journal, const WorkloadStep *step);

/* Mirrors `epoch_next_action`. */
void journal_next_action(struct journal *journal, size_t worker);
/* In place of an operation's index in its action: a rollback that was not planned. */
enum { JOURNAL_ROLLBACK = -1 };
void journal_start(struct journal *journal, size_t worker, int32_t index, uint64_t sequence);
/* Ends the worker's newest entry. `result` is never freed. */
void journal_end(struct journal *journal, size_t worker, uint64_t sequence, const char *result);

/* For an operation that no plan holds. What it points to must last the epoch, or the trial if it is a step. */
Operation *journal_keep(struct journal *journal, const Operation *operation);
void journal_end_kept(struct journal *journal, Operation *kept, uint64_t sequence, const char *result);

/* A toggle took effect. `worker` and `node` outlive the journal. */
void journal_toggled(struct journal *journal, const Toggle *toggle, const char *worker, const char *node,
                     uint64_t sequence);
/* The session toggles in force for `worker`, oldest first. */
struct script journal_session_toggles(struct journal *journal, const char *worker, struct arena *arena);

/* Appends the operations that make a toggle. */
void script_add_toggle(struct script *script, Flavor flavor, Toggle *toggle, struct arena *arena);

bool journal_write(struct journal *journal, const char *path, struct error *err);
