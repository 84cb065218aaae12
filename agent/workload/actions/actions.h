/* The generator's own actions. */
#pragma once

#include "agent/workload/query/query.h"

extern const struct module tables_module;
extern const struct module toggles_module;

/* 0 without a pool, else the scenario's weight for the action's mechanism, or the default. */
uint32_t toggle_weight(const struct action_kind *kind, const struct workload *workload, size_t worker);

bool user_action_validate(const UserAction *action, struct error *err);
/* `turns` counts this worker's turns at the action. */
bool user_action_write(struct plan *plan, const UserAction *action, size_t *turns);
