/* What a scenario's nodes and steps ask of the servers. */
#pragma once

#include "agent/vars/setting.h"
#include "proto/scenario.pb-c.h"

struct demands {
    uint32_t nodes;
    uint32_t workers;
    uint32_t synchronous; /* replicas that commits wait for */
    bool replicas;        /* physical or logical */
    bool subscribers;
    bool kills;
    bool process_kills;
    bool promotions;
    bool rejoins;
    bool backups;
    bool incremental;
    bool marks;
    bool restores;
    struct settings set; /* by `set` steps */
};

/* Leaves out the steps of other flavors, unless `flavor` is ANY_FLAVOR. */
struct demands demands_of(const Scenario *scenario, Flavor flavor, struct arena *arena);

bool step_applies(const Step *step, Flavor flavor);
/* Calls `visit` for each step that applies, before those inside it, until it returns false. */
bool steps_walk(Step *const *steps, size_t n_steps, Flavor flavor, bool (*visit)(const Step *step, void *data),
                void *data);
