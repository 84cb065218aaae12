/* What one table's counters may hold. It knows nothing of servers. */
#pragma once

#include <stdbool.h>

#include "proto/watched.pb-c.h"

enum { MAX_COUNTERS = 64, MAX_INCREMENT = 1 << 24, NO_COUNTER = -1 };

/* Its value lies between `acknowledged` and that plus `in_doubt`. */
struct counter {
    bool exists;
    int64_t acknowledged;
    int64_t in_doubt;
    int64_t at_risk; /* the part of `acknowledged` that a setting lets a crash take */
};

/* Starts as zeros. */
struct counter_model {
    struct counter counters[MAX_COUNTERS]; /* by key */
    bool made_at_risk;                     /* so the rows themselves may go */
};

enum certainty { COMMIT_DURABLE, COMMIT_AT_RISK, COMMIT_IN_DOUBT };

/* Whether the increment is well formed, and its counters exist unless it makes them. */
bool counter_model_admits(const struct counter_model *model, const Increment *increment);
/* The increment was admitted. */
void counter_model_add(struct counter_model *model, const Increment *increment, enum certainty certainty);

enum counter_verdict { COUNTER_RIGHT, COUNTER_ABOVE, COUNTER_BELOW, COUNTER_BELOW_BY_RISK };

/* Judges what a counter that exists was seen to hold, or NO_COUNTER, and goes on from that value. */
enum counter_verdict counter_model_settle(struct counter_model *model, int64_t key, int64_t value);
