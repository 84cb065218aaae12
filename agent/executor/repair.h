/* Clears up what a lost answer or a failed statement left on the server. */
#pragma once

#include "agent/executor/session.h"

/* Once a worker has connected again: rolls back its prepared transactions, and asks the catalog about the `doubts`
 * among its objects, or about all of them if the node may have lost commits. False if the server did not answer. */
bool repair_after_loss(struct session *session, GHashTable *doubts, bool commits_lost);

/* Drops the invalid indexes that a failed concurrent build leaves: those of `failed`, or all if that is NULL.
 * Returns whether there could be any. */
bool repair_indexes(struct session *session, const Operation *failed);
