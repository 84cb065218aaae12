/* Merges a partial scenario into another. */
#pragma once

#include "common/arena.h"
#include "proto/scenario.pb-c.h"

/* Values replace, lists grow, and a list's item replaces the one that has its name. A node is merged into the node of
 * its name; if there is none, it is added only when it replicates one that there is. `scenario` then shares what it
 * took with `overlay`, which is never changed. */
void overlay_apply(Scenario *scenario, const Scenario *overlay, struct arena *arena);
