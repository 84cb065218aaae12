/* The inside of a pool, for the files of this folder. */
#pragma once

#include "agent/vars/pool.h"

struct specs {
    VariableSpec **items;
    size_t n_items;
};

/* A spec or a flip group, and the sum of the weights up to and including its own. */
struct lot {
    const VariableSpec *spec;
    const FlipGroup *group;
    uint64_t reach;
};

struct lottery {
    struct lot *lots;
    size_t n_lots;
};

/* What a node's pool knows beyond its specs. All zero in any other pool. */
struct placement {
    const Probe *probe;
    uint64_t seed;
    uint32_t count;
    uint32_t workers;
    struct settings fixed;
    struct settings session_pins;
    struct settings global_pins;
    struct specs in_force;   /* the pool's, and the catalog's for what the user fixed */
    struct specs unproven;   /* the scenario's own, if the probe cannot judge all their values */
    struct settings unknown; /* from --set, and unknown to the probe */
};

struct pool {
    struct specs specs;
    struct lottery toggles[MECHANISM__STARTUP];
    struct lottery flips;
    struct lottery own_flips; /* those of the scenario's own specs */
    struct placement placement;
};

/* Leaves out the specs that are empty. */
struct pool *pool_of(struct specs specs, struct arena *arena);
/* Fills the lotteries. */
void pool_prepare_draws(struct pool *pool, struct arena *arena);
/* Makes the settings check flip this spec far more often than its weight among the catalog's would. */
void pool_favor(struct pool *pool, const VariableSpec *spec, struct arena *arena);
/* Where the spec is, or NULL. */
VariableSpec **specs_find(struct specs specs, const char *name);
/* `roll` with whatever its values need, such as max_wal_senders = 0 for wal_level = minimal. */
struct settings pool_meet_needs(const struct pool *pool, struct settings roll, struct arena *arena);
