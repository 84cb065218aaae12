/* Judges a query that counts broken rows, such as orphans of a foreign key. */
#pragma once

#include "agent/executor/session.h"

void fault_count_judge(struct session *session, const Operation *operation, const struct db_result *answer);
