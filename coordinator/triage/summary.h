/* A sweep's results, added up. */
#pragma once

#include "coordinator/store.h"
#include "proto/report.pb-c.h"

/* Of every trial that has ended. `verdicts` has a count for each verdict. */
Summary *summary_load(struct store *store, uint64_t sweep, struct arena *arena);

/* Adds the counters of `more` to `total`. */
void action_stats_add(ActionStats *total, const ActionStats *more, struct arena *arena);
/* One entry for each action, or else for each worker, in order of name. */
Stats *stats_grouped(ActionStats *const *actions, size_t n_actions, bool by_worker, struct arena *arena);
ActionStats *stats_total(ActionStats *const *actions, size_t n_actions, struct arena *arena);
