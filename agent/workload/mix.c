#include "agent/workload/mix.h"

#include "agent/workload/actions/actions.h"
#include "common/suggest.h"

/* Weights are kept in hundredths, so that a mix can scale small ones. */
enum { SCALE = 100, MAX_WEIGHT = 1000000 };

static const char *const group_names[GROUP_COUNT] = {"reads",       "comparisons", "writes",    "transactions", "ddl",
                                                     "maintenance", "ledger",      "isolation", "toggles",      "user"};

static const struct named_mix {
    const char *name;
    unsigned pace;
    unsigned percent[GROUP_COUNT];
} named_mixes[] = {
    {"default", 100, {100, 100, 100, 100, 100, 100, 100, 100, 100, 100}},
    {"stress", 250, {130, 0, 120, 120, 65, 90, 0, 0, 100, 100}},
    {"reads",
     60,
     {[GROUP_READ] = 100, [GROUP_COMPARE] = 100, [GROUP_ISOLATION] = 100, [GROUP_TOGGLE] = 50, [GROUP_USER] = 100}},
    {"queries", 60, {0, 500, 20, 0, 25, 40, 0, 0, 30, 100}},
    {"isolation", 100, {10, 0, 15, 50, 10, 20, 200, 1000, 100, 100}},
    {"ledger", 100, {10, 10, 40, 40, 50, 80, 900, 100, 100, 100}},
    {"toggles", 100, {[GROUP_TOGGLE] = 100}},
    {"none", 100, {0}},
};

const struct module *module_at(size_t index)
{
    static const struct module *const own[] = {&tables_module, &toggles_module};
    return index < G_N_ELEMENTS(own) ? own[index] : watched_modules[index - G_N_ELEMENTS(own)];
}

static const struct named_mix *named_mix(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named_mixes); i++)
        if (g_ascii_strcasecmp(named_mixes[i].name, *name ? name : "default") == 0)
            return &named_mixes[i];
    return NULL;
}

struct mix mix_new(const Scenario *scenario, struct arena *arena)
{
    struct {
        struct mix_entry *entries;
        size_t n_entries;
    } all = {0};
    for (size_t module = 0; module_at(module); module++)
        for (size_t i = 0; i < module_at(module)->n_actions; i++)
            ARENA_PUSH(arena, &all, entries, ((struct mix_entry){module_at(module)->actions[i], .module = module}));
    for (size_t i = 0; i < scenario->n_actions; i++) {
        const UserAction *user = scenario->actions[i];
        struct action_kind kind = {user->name, GROUP_USER, user->weight ? user->weight->value : 100, user->read_only,
                                   NULL};
        ARENA_PUSH(arena, &all, entries, ((struct mix_entry){kind, .user = user}));
    }
    return mix_like(&(struct mix){all.entries, all.n_entries}, arena);
}

struct mix mix_like(const struct mix *mix, struct arena *arena)
{
    return (struct mix){mix->entries, mix->n_entries, ARENA_ARRAY(arena, uint32_t, mix->n_entries),
                        ARENA_ARRAY(arena, size_t, mix->n_entries)};
}

static uint32_t own_weight(const struct action_kind *kind, const struct workload *workload, size_t worker)
{
    return kind->group == GROUP_TOGGLE ? MIN(toggle_weight(kind, workload, worker), MAX_WEIGHT) : kind->weight;
}

/* An action's name sets its weight. A group's name sets the sum of its actions' weights, and keeps their ratios. */
static void apply_weight(struct mix *mix, const struct workload *workload, size_t worker, const Weight *weight)
{
    uint64_t group_total = 0;
    for (size_t i = 0; i < mix->n_entries; i++) {
        const struct action_kind *kind = &mix->entries[i].kind;
        if (g_ascii_strcasecmp(kind->name, weight->name) == 0) {
            mix->weights[i] = weight->weight * SCALE;
            return;
        }
        if (g_ascii_strcasecmp(group_names[kind->group], weight->name) == 0)
            group_total += own_weight(kind, workload, worker);
    }
    for (size_t i = 0; group_total && i < mix->n_entries; i++) {
        const struct action_kind *kind = &mix->entries[i].kind;
        if (g_ascii_strcasecmp(group_names[kind->group], weight->name) == 0)
            mix->weights[i] =
                (uint32_t)((uint64_t)weight->weight * SCALE * own_weight(kind, workload, worker) / group_total);
    }
}

static bool can_run(const struct mix_entry *entry, const struct workload *workload, size_t worker)
{
    if (entry->user && entry->user->flavor && entry->user->flavor != workload->server->flavor)
        return false;
    return entry->kind.read_only || !workload->workers[worker].read_only;
}

void mix_weigh(struct mix *mix, const struct workload *workload, size_t worker, Weight *const *step, size_t n_step)
{
    const WorkerGroup *group = workload->workers[worker].group;
    const struct named_mix *named = named_mix(group->actions);
    mix->pace = named->pace;
    for (size_t i = 0; i < mix->n_entries; i++) {
        const struct action_kind *kind = &mix->entries[i].kind;
        mix->weights[i] = own_weight(kind, workload, worker) * named->percent[kind->group];
        if (kind->server_wide && !group->rate)
            mix->weights[i] /= (uint32_t)workload_teams(workload);
    }
    for (size_t i = 0; i < group->n_weights; i++)
        apply_weight(mix, workload, worker, group->weights[i]);
    bool toggles_only = g_str_equal(named->name, "toggles");
    for (size_t i = 0; i < n_step && !toggles_only; i++)
        apply_weight(mix, workload, worker, step[i]);
    for (size_t i = 0; i < mix->n_entries; i++)
        if (!can_run(&mix->entries[i], workload, worker))
            mix->weights[i] = 0;
}

static bool weighs_module(const struct mix *mix, size_t module)
{
    for (size_t i = 0; i < mix->n_entries; i++)
        if (mix->weights[i] && mix->entries[i].module == module)
            return true;
    return false;
}

static bool steps_reach(struct mix *mix, const struct workload *workload, size_t worker, size_t module,
                        Step *const *steps, size_t n_steps)
{
    for (size_t i = 0; i < n_steps; i++) {
        const WorkloadStep *step = steps[i]->workload;
        if (step && step->n_weights) {
            mix_weigh(mix, workload, worker, step->weights, step->n_weights);
            if (weighs_module(mix, module))
                return true;
        }
        if (steps_reach(mix, workload, worker, module, steps[i]->steps, steps[i]->n_steps))
            return true;
    }
    return false;
}

bool mix_reaches(struct mix *mix, const struct workload *workload, size_t worker, size_t module)
{
    mix_weigh(mix, workload, worker, NULL, 0);
    return weighs_module(mix, module) ||
           steps_reach(mix, workload, worker, module, workload->scenario->steps, workload->scenario->n_steps);
}

static bool is_among(const char *name, const char *const *known, size_t n_known)
{
    for (size_t i = 0; i < n_known; i++)
        if (g_ascii_strcasecmp(known[i], name) == 0)
            return true;
    return false;
}

/* The groups' names, then the actions'. */
static const char **weighable_names(const Scenario *scenario, size_t *count, struct arena *arena)
{
    struct mix mix = mix_new(scenario, arena);
    *count = GROUP_COUNT + mix.n_entries;
    const char **names = ARENA_ARRAY(arena, const char *, *count);
    for (size_t i = 0; i < *count; i++)
        names[i] = i < GROUP_COUNT ? group_names[i] : mix.entries[i - GROUP_COUNT].kind.name;
    return names;
}

bool workload_validate_weights(const Scenario *scenario, Weight *const *weights, size_t n_weights, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    size_t n_known = 0;
    const char **known = weighable_names(scenario, &n_known, arena);
    for (size_t i = 0; i < n_weights; i++) {
        if (!is_among(weights[i]->name, known, n_known))
            return suggest_refuse(err, "action", weights[i]->name, known, n_known);
        if (weights[i]->weight > MAX_WEIGHT)
            return error_about(err, weights[i], "the weight of %s is above %d", weights[i]->name, MAX_WEIGHT);
    }
    return true;
}

static bool validate_group(const Scenario *scenario, const WorkerGroup *group, struct error *err)
{
    const char *known[G_N_ELEMENTS(named_mixes)];
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        known[i] = named_mixes[i].name;
    if (!named_mix(group->actions))
        return suggest_refuse(err, "mix of actions", group->actions, known, G_N_ELEMENTS(known));
    return workload_validate_weights(scenario, group->weights, group->n_weights, err);
}

static bool validate_user_actions(const Scenario *scenario, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    size_t n_names = 0;
    const char **names = weighable_names(scenario, &n_names, arena);
    for (size_t i = 0; i < scenario->n_actions; i++) {
        const UserAction *action = scenario->actions[i];
        if (is_among(action->name, names, n_names - scenario->n_actions + i))
            return error_about(err, action, "there is already an action or a group named \"%s\"", action->name);
        if (action->weight && action->weight->value > MAX_WEIGHT)
            return error_about(err, action, "the weight of %s is above %d", action->name, MAX_WEIGHT);
        if (!user_action_validate(action, err))
            return false;
    }
    return true;
}

bool workload_validate(const Scenario *scenario, struct error *err)
{
    for (size_t i = 0; i < scenario->n_workers; i++)
        if (!validate_group(scenario, scenario->workers[i], err))
            return false;
    return validate_user_actions(scenario, err) && (!scenario->shape || shape_validate(scenario->shape, err));
}
