/* Actions that only read. Each may also stand inside a transaction. */
#pragma once

#include "agent/workload/query/query.h"

bool select_by_key(struct plan *plan);
bool select_query(struct plan *plan);
bool select_for_update(struct plan *plan);
bool select_prepared(struct plan *plan);

struct prepared {
    Statement *prepare, *execute, *deallocate;
};

/* Its parameters are the literals that REWRITE_PARAMETERS takes out of `query`. */
struct prepared prepared_new(struct plan *plan, struct sql *query);
