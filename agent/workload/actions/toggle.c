/* Actions that change a server variable. */
#include "agent/vars/pool.h"
#include "agent/workload/actions/actions.h"
#include "common/words.h"

enum { DEFAULT_WEIGHT = 5 };

static bool toggle(struct plan *plan, Mechanism mechanism)
{
    Toggle *drawn = pool_draw_toggle(plan->workload->workers[plan->worker].pool, mechanism, plan->rng, plan->arena);
    if (!drawn)
        return true;
    struct toggle_sql sql = toggle_sql(plan->server->flavor, drawn, plan->arena);
    for (size_t i = 0; i < sql.count; i++)
        plan_sql(plan, "%s", sql.statements[i])->toggle = i == 0 ? drawn : NULL;
    return true;
}

static bool set_session(struct plan *plan)
{
    return toggle(plan, MECHANISM__SESSION);
}

static bool set_global(struct plan *plan)
{
    return toggle(plan, MECHANISM__GLOBAL);
}

static bool reload_global(struct plan *plan)
{
    return toggle(plan, MECHANISM__RELOAD);
}

static const struct action_kind actions[] = {
    [MECHANISM__SESSION] = {"set_session_variable", GROUP_TOGGLE, 0, true, set_session},
    [MECHANISM__GLOBAL] = {"set_global_variable", GROUP_TOGGLE, 0, true, set_global, .server_wide = true},
    [MECHANISM__RELOAD] = {"reload_global_variable", GROUP_TOGGLE, 0, true, reload_global, .server_wide = true},
};

const struct module toggles_module = {.name = "toggles", .actions = actions, .n_actions = G_N_ELEMENTS(actions)};

uint32_t toggle_weight(const struct action_kind *kind, const struct workload *workload, size_t worker)
{
    if (!workload->workers[worker].pool)
        return 0;
    int mechanism = 0;
    while (actions[mechanism].write != kind->write)
        mechanism++;
    uint32_t weight = DEFAULT_WEIGHT;
    const Variables *variables = workload->scenario->variables;
    for (size_t i = 0; variables && i < variables->n_weights; i++)
        if (words_equal(variables->weights[i]->name, ENUM_WORD(mechanism, mechanism)))
            weight = variables->weights[i]->weight;
    return weight;
}
