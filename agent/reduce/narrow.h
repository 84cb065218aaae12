/* Shrinks the two sides of a wrong result while their data is still at hand. That takes a moment, where a reduction
 * takes a slot, and it is enough to tell a new cause from the hundredth sight of an old one. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/case.pb-c.h"

typedef bool difference_test(const Comparison *pair, void *data);

/* The smallest form of `pair` that still differs, or NULL if the time ran out first. */
Comparison *narrow_pair(const Comparison *pair, difference_test *differs, void *data, uint64_t budget_ms,
                        struct arena *arena);
