/* Runs one worker's operations on its session, and keeps the plan going whatever they answer. After a conflict the
 * transaction is rolled back and opened again, so the rest of the plan is still sent. DDL is retried, and what needs
 * an object that was never made is skipped. */
#pragma once

#include "agent/executor/session.h"

/* In place of a worker's index, for a runner whose operations come from no worker's plan. */
#define NO_PLAN SIZE_MAX

struct runner *runner_new(struct execution *execution, const char *name, const char *place, size_t worker);
void runner_free(struct runner *runner);
struct session *runner_session(const struct runner *runner);

/* Between actions: makes sure of a connection to the node that has the place now. Does not wait for the node. */
bool runner_connect(struct runner *runner);

/* Sets the operation's `started`, `ended` and `result`, unless it is skipped. It must last until the action ends.
 * `index` is its place in the action. After a lost connection the rest of the action is skipped. */
void runner_run(struct runner *runner, Operation *operation, int32_t index);
/* Rolls back what the action left open. */
void runner_end_action(struct runner *runner);
/* The same, for a transaction that a user's SQL opened too, and resolves what a lost connection left in doubt. */
void runner_settle(struct runner *runner);
