/* Whether a play showed a case's own failure. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/reduce.pb-c.h"

/* The finding in `take` that is the failure of `played`, or NULL. */
Finding *judge_take(const Case *played, const Take *take);
/* Another crash or internal error that the operation at fault gave in `take`, or NULL. */
Finding *judge_other_fault(const Case *played, const Take *take);
/* The index of the operation that saw a finding of `take`, or the number of operations if none did. */
size_t judge_witness(const Take *take, const Finding *finding);

/* Whether a correct server gives the same finding for a statement that names what is not there. */
bool judge_invalid_sql_gives(const Finding *finding);
/* For each operation, whether cutting or editing it could give the same finding on a correct server. An invalid
 * statement gets "no such table" too, a count of broken rows rests on its table's definition, and a step's expectation
 * on the steps before it. */
bool *judge_protected(const Case *draft, struct arena *arena);
