/* Increments to counters that all workers share add up. */
#pragma once

#include "agent/check/watch_state.h"

struct counters *counters_new(void);
void counters_free(struct counters *counters);

bool counters_admit(struct watch_session *session, const Watched *watched);
void counters_observe(struct watch_session *session, struct deed *deed, const struct db_result *result);
void counters_end(struct watch_session *session, enum ending ending);
void counters_check(const struct round *round);
