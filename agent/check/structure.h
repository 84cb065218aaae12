/* The server's own verifiers, and a full read, find no damage. */
#pragma once

#include "agent/check/watch_state.h"

void structure_check(const struct round *round);
/* The answer to a worker's CHECK TABLE. */
void structure_observe(struct watch_session *session, const struct deed *deed, const struct db_result *result);
