/* When a trial with no finding is `inconclusive`. */
#pragma once

#include "common/arena.h"
#include "proto/record.pb-c.h"
#include "proto/scenario.pb-c.h"

/* Why too little of a workload succeeded for a `pass`, or NULL. */
const char *shortfall_of(const Stats *stats, const Scenario *scenario, Flavor flavor, struct arena *arena);
