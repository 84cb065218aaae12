/* Which actions a worker draws, and how often. */
#pragma once

#include "agent/workload/module.h"

/* The generator's own modules, the checks', then NULL. */
const struct module *module_at(size_t index);

struct mix_entry {
    struct action_kind kind; /* with no `write` if it is the user's */
    size_t module;
    const UserAction *user;
};

struct mix {
    const struct mix_entry *entries;
    size_t n_entries;
    uint32_t *weights; /* by entry */
    size_t *turns;     /* by entry: how often a user's action was drawn */
    unsigned pace;     /* its share of an epoch's actions, in percent: queries take longer than writes */
};

/* Every action, with no weights yet. */
struct mix mix_new(const Scenario *scenario, struct arena *arena);
/* The same actions, for another worker. */
struct mix mix_like(const struct mix *mix, struct arena *arena);
/* Weighs them by the worker's mix, then by its own weights, then by a step's. */
void mix_weigh(struct mix *mix, const struct workload *workload, size_t worker, Weight *const *step, size_t n_step);
/* Whether the worker, in any step of the scenario, has a weight for an action of the module. */
bool mix_reaches(struct mix *mix, const struct workload *workload, size_t worker, size_t module);
