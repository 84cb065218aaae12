/* The workers of a trial, and the thread that takes them through a workload step. They meet at the end of each epoch,
 * and at the end of the step. */
#pragma once

#include "agent/executor/epochs.h"

struct crew *crew_new(struct execution *execution, struct epochs *epochs);
void crew_free(struct crew *crew);

/* As the executor's functions of these names. */
void crew_start(struct crew *crew, const WorkloadStep *step);
bool crew_await_progress(struct crew *crew, double fraction);
void crew_finish(struct crew *crew);

/* Steps and housekeeping take turns. */
void crew_take_turn(struct crew *crew);
void crew_end_turn(struct crew *crew);
/* Resolves what lost connections left in doubt. No workload runs. */
void crew_settle(struct crew *crew);
