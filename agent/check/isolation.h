/* Transactions see what their isolation level promises. */
#pragma once

#include "agent/check/watch_state.h"

/* A snapshot reads the same twice. */
void snapshots_observe(struct watch_session *session, const struct deed *deed, const struct db_result *result);

/* A history of reads of lists, and appends to them, has no anomaly that its levels forbid. */
struct lists *lists_new(void);
void lists_free(struct lists *lists);
void lists_observe(struct watch_session *session, struct deed *deed, const struct db_result *result);
void lists_end(struct watch_session *session, enum ending ending);
void lists_check(const struct round *round);
