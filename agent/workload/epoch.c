#include "agent/workload/actions/actions.h"
#include "agent/workload/dialect.h"
#include "agent/workload/mix.h"
#include "common/message.h"

/* Actions in an epoch, shared among the workers of a team. */
enum { FEWEST_ACTIONS = 2000, MOST_ACTIONS = 3200, FEWEST_PER_WORKER = 100 };
/* No mix lengthens the first few, so that a short trial still meets several schemas. */
enum { SHORT_EPOCHS = 4 };
/* Draws before a worker concludes that none of its actions applies. */
enum { MOST_DRAWS = 50 };

struct planner {
    struct arena *keep;
    struct rng rng;
    struct mix mix;
    uint64_t actions, quota;
    uint32_t position;
};

struct epoch_module {
    const struct module *module; /* NULL if it takes no part */
    void *state;
};

struct epoch {
    struct arena *keep;
    struct plan plan; /* what every plan starts from */
    bool features[FEATURE_COUNT];
    struct dialect dialect;
    struct epoch_module *modules;
    size_t n_modules;
    struct planner *planners;
};

/* Logical replication carries neither DDL nor unlogged tables, and needs a key. */
static void keep_to_published(bool features[FEATURE_COUNT])
{
    static const enum feature ruled_out[] = {FEATURE_KEYLESS_TABLES, FEATURE_UNLOGGED_TABLES,
                                             FEATURE_PRIVATE_TABLES, FEATURE_VOLATILE_TABLES,
                                             FEATURE_LEDGER_DDL,     FEATURE_TRANSACTIONAL_DDL};
    for (size_t i = 0; i < G_N_ELEMENTS(ruled_out); i++)
        features[ruled_out[i]] = false;
}

static uint64_t draw_actions_per_worker(const struct plan *plan)
{
    if (plan->shape->single_epoch)
        return UINT32_MAX;
    if (plan->shape->epoch_actions)
        return plan->shape->epoch_actions;
    uint64_t workers = 0;
    for (size_t i = 0; i < plan->workload->n_workers; i++)
        workers += plan->workload->workers[i].group->rate == 0;
    struct rng rng = rng_stream(plan->workload->seed, "epoch-%u/length", plan->epoch);
    uint64_t actions = (uint64_t)rng_between(&rng, FEWEST_ACTIONS, MOST_ACTIONS);
    return MAX(actions * workload_teams(plan->workload) / MAX(workers, 1), FEWEST_PER_WORKER);
}

static bool takes_part(struct epoch *epoch, size_t module)
{
    const struct workload *workload = epoch->plan.workload;
    if (module_at(module)->n_actions == 0 || module_at(module) == &tables_module)
        return true;
    for (size_t i = 0; i < workload->n_workers; i++)
        if (mix_reaches(&epoch->planners[i].mix, workload, i, module))
            return true;
    return false;
}

static void begin_modules(struct epoch *epoch)
{
    for (size_t i = 0; module_at(i); i++) {
        struct epoch_module entry = {takes_part(epoch, i) ? module_at(i) : NULL, NULL};
        if (entry.module && entry.module->begin) {
            struct plan plan = epoch->plan;
            struct rng rng = rng_stream(plan.workload->seed, "epoch-%u/%s", plan.epoch, entry.module->name);
            plan.rng = &rng;
            plan.arena = epoch->keep;
            entry.state = entry.module->begin(&plan);
        }
        ARENA_PUSH(epoch->keep, epoch, modules, entry);
    }
}

struct epoch *epoch_new(const struct workload *workload, uint32_t number)
{
    struct arena *keep = arena_new();
    struct epoch *epoch = ARENA_NEW(keep, struct epoch);
    const Shape *shape = workload->scenario->shape ? workload->scenario->shape : MESSAGE_NEW(keep, shape);
    epoch->keep = keep;
    epoch->dialect = dialect_for(workload->server);
    epoch->plan = (struct plan){.workload = workload,
                                .server = workload->server,
                                .dialect = &epoch->dialect,
                                .shape = shape,
                                .epoch = number,
                                .features = epoch->features,
                                .keep = keep};
    features_draw(epoch->features, workload->seed, number, shape);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        epoch->features[i] &= !epoch->dialect.lacks[i];
    if (workload->published)
        keep_to_published(epoch->features);

    epoch->planners = ARENA_ARRAY(keep, struct planner, workload->n_workers);
    for (size_t i = 0; i < workload->n_workers; i++) {
        struct planner *planner = &epoch->planners[i];
        planner->keep = arena_new();
        planner->rng = rng_stream(workload->seed, "%s/epoch-%u", workload->workers[i].name, number);
        planner->mix = i ? mix_like(&epoch->planners[0].mix, keep) : mix_new(workload->scenario, keep);
    }
    begin_modules(epoch);
    epoch_set_weights(epoch, NULL, 0);
    uint64_t actions = draw_actions_per_worker(&epoch->plan);
    for (size_t i = 0; i < workload->n_workers; i++) {
        unsigned pace = epoch->planners[i].mix.pace;
        pace = number <= SHORT_EPOCHS ? MIN(pace, 100) : pace;
        epoch->planners[i].quota = shape->epoch_actions ? actions : actions * pace / 100;
    }
    return epoch;
}

void epoch_free(struct epoch *epoch)
{
    if (!epoch)
        return;
    for (size_t i = 0; i < epoch->n_modules; i++)
        if (epoch->modules[i].module && epoch->modules[i].module->end)
            epoch->modules[i].module->end(epoch->modules[i].state);
    for (size_t i = 0; i < epoch->plan.workload->n_workers; i++)
        arena_free(epoch->planners[i].keep);
    arena_free(epoch->keep);
}

/* Runs the hook at `offset` of each module. Each of its operations outside a transaction is an action of its own. */
static struct script run_phase(struct epoch *epoch, const char *phase, size_t offset, struct arena *arena)
{
    struct plan plan = epoch->plan;
    plan.arena = arena;
    plan.action = phase;
    for (size_t i = 0; i < epoch->n_modules; i++) {
        const struct module *module = epoch->modules[i].module;
        void (*hook)(struct plan *) = module ? G_STRUCT_MEMBER(__typeof__(module->schema), module, offset) : NULL;
        if (!hook)
            continue;
        struct rng rng = rng_stream(plan.workload->seed, "epoch-%u/%s/%s", plan.epoch, module->name, phase);
        plan.rng = &rng;
        plan.state = epoch->modules[i].state;
        hook(&plan);
    }
    bool in_transaction = false;
    for (size_t i = 0; i < plan.script.n_operations; i++) {
        Operation *operation = plan.script.operations[i];
        operation->opens_action = !in_transaction;
        if (operation->control == CONTROL__BEGIN || operation->control == CONTROL__FRAMING)
            in_transaction = true;
        if (operation->control == CONTROL__COMMIT || operation->control == CONTROL__ROLLBACK)
            in_transaction = false;
    }
    return plan.script;
}

struct script epoch_schema(struct epoch *epoch, struct arena *arena)
{
    return run_phase(epoch, "schema", offsetof(struct module, schema), arena);
}

struct script epoch_load(struct epoch *epoch, struct arena *arena)
{
    return run_phase(epoch, "load", offsetof(struct module, load), arena);
}

struct script epoch_verify(struct epoch *epoch, struct arena *arena)
{
    return run_phase(epoch, "verify", offsetof(struct module, verify), arena);
}

struct script epoch_teardown(struct epoch *epoch, struct arena *arena)
{
    return run_phase(epoch, "teardown", offsetof(struct module, teardown), arena);
}

void epoch_set_weights(struct epoch *epoch, Weight *const *weights, size_t n_weights)
{
    for (size_t i = 0; i < epoch->plan.workload->n_workers; i++)
        mix_weigh(&epoch->planners[i].mix, epoch->plan.workload, i, weights, n_weights);
}

bool epoch_worker_done(const struct epoch *epoch, size_t worker)
{
    const struct planner *planner = &epoch->planners[worker];
    return epoch->plan.workload->workers[worker].group->rate == 0 && planner->actions >= planner->quota;
}

static uint32_t statements_in(const Operation *operation)
{
    size_t count = operation->comparison ? 0 : 1;
    for (size_t i = 0; operation->comparison && i < operation->comparison->n_sides; i++)
        count += operation->comparison->sides[i]->n_before + 1 + operation->comparison->sides[i]->n_after;
    return (uint32_t)count;
}

static struct script draw_action(struct epoch *epoch, size_t worker, struct arena *arena)
{
    struct planner *planner = &epoch->planners[worker];
    for (int draw = 0; draw < MOST_DRAWS; draw++) {
        size_t index = rng_weighted(&planner->rng, planner->mix.weights, planner->mix.n_entries);
        if (index == planner->mix.n_entries)
            break;
        const struct mix_entry *entry = &planner->mix.entries[index];
        struct plan plan = epoch->plan;
        plan.worker = worker;
        plan.running = true;
        plan.rng = &planner->rng;
        plan.arena = arena;
        plan.keep = planner->keep;
        plan.state = epoch->modules[entry->module].state;
        plan.action = entry->kind.name;
        if (entry->user ? user_action_write(&plan, entry->user, &planner->mix.turns[index]) : entry->kind.write(&plan))
            return plan.script;
    }
    return (struct script){0};
}

struct script epoch_next_action(struct epoch *epoch, size_t worker, struct arena *arena)
{
    struct planner *planner = &epoch->planners[worker];
    struct script script = draw_action(epoch, worker, arena);
    planner->actions++;
    for (size_t i = 0; i < script.n_operations; i++) {
        script.operations[i]->opens_action = i == 0;
        script.operations[i]->position = planner->position + 1;
        planner->position += statements_in(script.operations[i]);
    }
    return script;
}
