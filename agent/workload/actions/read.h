/* Actions that only read. Each may also stand inside a transaction. */
#pragma once

#include "agent/workload/query/query.h"

bool select_by_key(struct plan *plan);
bool select_query(struct plan *plan);
bool select_for_update(struct plan *plan);
bool select_prepared(struct plan *plan);
