/* Actions that ask one question in several ways. They stand outside transactions. */
#pragma once

#include "agent/workload/query/query.h"

bool compare_query(struct plan *plan);
bool compare_count(struct plan *plan);

/* Appends an operation with an empty comparison. */
Comparison *plan_comparison(struct plan *plan);
Side *comparison_add(struct plan *plan, Comparison *comparison, const char *check, Statement *query);
/* Adds a side that sends the first one's query under other result-neutral settings. False if the pool has none. */
bool comparison_add_flipped(struct plan *plan, Comparison *comparison);
