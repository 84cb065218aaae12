#include "agent/vars/node_pool.h"

#include <string.h>

#include "agent/vars/catalog.h"
#include "agent/vars/dialect.h"
#include "agent/vars/fit.h"
#include "agent/vars/probe.h"
#include "agent/vars/spec.h"
#include "agent/vars/value.h"
#include "common/suggest.h"

enum { DEFAULT_MEMORY_MB = 1024, MAX_CONFIG = 5000 };

static const Variables *variables_of(const Scenario *scenario)
{
    static const Variables none = VARIABLES__INIT;
    return scenario->variables ? scenario->variables : &none;
}

/* Of every tier, so that a scenario means the same under any --var-fuzz. */
static const struct pool *scenario_pool(const Variables *variables, Flavor flavor, struct arena *arena,
                                        struct error *err)
{
    const struct pool *preset = pool_preset(variables->n_remove ? FLAVOR__ANY_FLAVOR : flavor, TIER__DISRUPTIVE, arena);
    const struct pool *pool = preset;
    for (size_t i = 0; pool && i < variables->n_remove; i++) {
        const char *name = variables->remove[i];
        bool removed_before = pool_find(preset, name) && !pool_find(pool, name);
        pool = removed_before ? pool : pool_remove(pool, name, arena, err);
    }
    pool = pool && variables->n_extend ? pool_extend(pool, variables->extend, variables->n_extend, arena, err) : pool;
    return pool && variables->filter ? pool_filter(pool, variables->filter, arena) : pool;
}

static bool config_valid(struct settings settings, struct error *err)
{
    if (settings.n_items > MAX_CONFIG)
        return error_about(err, settings.items[MAX_CONFIG], "config has more than %d settings", MAX_CONFIG);
    for (size_t i = 0; i < settings.n_items; i++)
        if (!variable_name_valid(settings.items[i]->name, err))
            return false;
    return true;
}

bool variables_validate(const Scenario *scenario, struct error *err)
{
    static const char *const toggled[] = {"session", "global", "reload", NULL};
    const Variables *variables = variables_of(scenario);
    for (size_t i = 0; i < variables->n_weights; i++) {
        g_autofree char *name = g_ascii_strdown(variables->weights[i]->name, -1);
        if (!g_strv_contains(toggled, name))
            return suggest_refuse(err, "mechanism to weigh", variables->weights[i]->name, toggled, MECHANISM__STARTUP);
    }
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (!config_valid(SETTINGS_OF(scenario->nodes[i], config), err))
            return false;
    g_autoptr(Arena) arena = arena_new();
    return config_valid(SETTINGS_OF(scenario, config), err) &&
           (!(variables->n_remove + variables->n_extend) || scenario_pool(variables, FLAVOR__ANY_FLAVOR, arena, err));
}

static struct specs catalog_specs(Flavor flavor)
{
    return (struct specs){catalog_of(flavor)->specs, catalog_of(flavor)->n_specs};
}

/* A limit that one node is given must not be rolled lower on another, so they all get it. */
static struct settings shared_config(const Scenario *scenario, Flavor flavor, struct arena *arena)
{
    struct settings shared = {0};
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        for (size_t j = 0; j < scenario->nodes[i]->n_config; j++) {
            VariableSpec **spec = specs_find(catalog_specs(flavor), scenario->nodes[i]->config[j]->name);
            if (spec && (*spec)->shared)
                ARENA_PUSH(arena, &shared, items, scenario->nodes[i]->config[j]);
        }
    }
    return shared;
}

static struct settings user_settings(const struct pool_request *request, struct arena *arena)
{
    const Scenario *scenario = request->spec->scenario;
    struct settings user =
        settings_merge_typed((struct settings){0}, shared_config(scenario, request->probe->flavor, arena), arena);
    user = settings_merge_typed(user, SETTINGS_OF(scenario, config), arena);
    user = settings_merge_typed(user, request->config, arena);
    return settings_merge_typed(user, SETTINGS_OF(request->spec, pinned), arena);
}

/* Also by a flag, or by the set that holds it. */
static bool is_set(const VariableSpec *spec, struct settings settings)
{
    for (size_t i = 0; i < settings.n_items; i++)
        if (setting_names_overlap(spec->name, settings.items[i]->name))
            return true;
    return false;
}

/* `settings`, and those with an older name once more under the newer. */
static struct settings with_successors(struct settings settings, Flavor flavor, struct arena *arena)
{
    struct settings successors = {0};
    for (size_t i = 0; i < settings.n_items; i++) {
        VariableSpec **older = specs_find(catalog_specs(flavor), settings.items[i]->name);
        if (older && *(*older)->unless)
            ARENA_PUSH(arena, &successors, items, setting_new(arena, (*older)->unless, settings.items[i]->value));
    }
    return settings_merge(successors, settings, arena);
}

struct builder {
    const struct pool_request *request;
    const Probe *probe;
    struct placement placement;
    struct specs specs;
    struct arena *arena;
};

static bool may_be_loaded(const struct builder *builder, const char *name)
{
    return !probe_find(builder->probe, name) &&
           vars_dialect(builder->probe->flavor)
               ->may_load(name, builder->placement.fixed, builder->request->spec->scenario->n_setup);
}

static bool check_pinned(struct builder *builder, struct error *err)
{
    const TrialSpec *spec = builder->request->spec;
    for (size_t i = 0; i < spec->n_pinned; i++) {
        const char *name = spec->pinned[i]->name;
        if (!variable_name_valid(name, err))
            return error_wrap(err, "--set");
        if (may_be_loaded(builder, name))
            ARENA_PUSH(builder->arena, &builder->placement.unknown, items, spec->pinned[i]);
        else if (!fit_name(name, builder->probe, builder->arena, err))
            return error_wrap(err, "--set");
    }
    return true;
}

/* The scenario's `config` gives an own variable its first value, and leaves its toggles alone. */
static bool add_own(struct builder *builder, VariableSpec *spec, struct error *err)
{
    static const Mechanism toggled[] = {MECHANISM__SESSION, MECHANISM__GLOBAL, MECHANISM__RELOAD};
    const struct pool_request *request = builder->request;
    Flavor flavor = builder->probe->flavor;
    if (!fit_version(spec, builder->probe))
        return true;
    bool later = may_be_loaded(builder, spec->name);
    if (request->replaying && !later && !(spec = fit_to_probe(spec, builder->probe, builder->arena)))
        return true;
    if (!spec_suits_flavor(spec, flavor, err) || (!later && !fit_is_whole(spec, builder->probe, builder->arena, err)))
        return false;
    if (spec->tier > request->spec->scenario->var_fuzz || is_set(spec, request->needs) ||
        is_set(spec, SETTINGS_OF(request->spec, pinned)))
        return true;
    if (later && !request->replaying)
        ARENA_PUSH(builder->arena, &builder->placement.unproven, items, spec);
    if (is_set(spec, builder->placement.fixed))
        spec = spec_keep_mechanisms(spec, toggled, G_N_ELEMENTS(toggled), builder->arena);
    ARENA_PUSH(builder->arena, &builder->specs, items, spec);
    return true;
}

static bool is_own(const VariableSpec *spec, const Variables *variables)
{
    for (size_t i = 0; i < variables->n_extend; i++)
        if (variables->extend[i]->name == spec->name)
            return true;
    return false;
}

static bool add_specs(struct builder *builder, struct error *err)
{
    const Scenario *scenario = builder->request->spec->scenario;
    Flavor flavor = builder->probe->flavor;
    struct settings fixed = with_successors(builder->placement.fixed, flavor, builder->arena);
    const struct pool *all = scenario_pool(variables_of(scenario), flavor, builder->arena, err);
    for (size_t i = 0; all && i < all->specs.n_items; i++) {
        VariableSpec *spec = all->specs.items[i];
        if (spec->flavor != FLAVOR__ANY_FLAVOR && spec->flavor != flavor)
            continue;
        if (is_own(spec, variables_of(scenario))) {
            if (!add_own(builder, spec, err))
                return false;
        } else if (spec->tier <= scenario->var_fuzz && !is_set(spec, fixed)) {
            spec = fit_to_probe(spec, builder->probe, builder->arena);
            if (spec)
                ARENA_PUSH(builder->arena, &builder->specs, items, spec);
        }
    }
    return all;
}

/* A user who sets wal_level = minimal gets what it needs too. */
static struct settings with_needs(struct settings fixed, const Probe *probe, struct arena *arena)
{
    struct pool catalog = {.specs = catalog_specs(probe->flavor), .placement.probe = probe};
    return settings_merge(pool_meet_needs(&catalog, fixed, arena), fixed, arena);
}

static void add_pins(struct pool *pool, struct settings user, struct arena *arena)
{
    struct placement *placement = &pool->placement;
    for (size_t i = 0; i < pool->specs.n_items; i++)
        ARENA_PUSH(arena, &placement->in_force, items, pool->specs.items[i]);
    for (size_t i = 0; i < user.n_items; i++) {
        VariableSpec **spec = specs_find(catalog_specs(placement->probe->flavor), user.items[i]->name);
        if (spec && probe_find(placement->probe, (*spec)->name) && !pool_find(pool, (*spec)->name))
            ARENA_PUSH(arena, &placement->in_force, items, *spec);
    }
    for (size_t i = 0; i < placement->in_force.n_items; i++) {
        const VariableSpec *spec = placement->in_force.items[i];
        if (*spec->pin && spec_has(spec, MECHANISM__SESSION))
            ARENA_PUSH(arena, &placement->session_pins, items, setting_new(arena, spec->name, spec->pin));
        else if (*spec->pin && i < pool->specs.n_items &&
                 spec_has(spec, server_wide_mechanism(placement->probe->flavor)))
            ARENA_PUSH(arena, &placement->global_pins, items, setting_new(arena, spec->name, spec->pin));
    }
}

const struct pool *pool_for_node(const struct pool_request *request, struct arena *arena, struct error *err)
{
    const TrialSpec *spec = request->spec;
    const Scenario *scenario = spec->scenario;
    const Probe *probe = request->probe;
    struct settings user = user_settings(request, arena);
    struct builder builder = {
        .request = request,
        .probe = probe,
        .arena = arena,
        .placement = {.probe = probe,
                      .seed = spec->seed,
                      .count = variables_of(scenario)->count,
                      .fixed = with_needs(settings_merge(request->needs, user, arena), probe, arena)},
    };
    for (size_t i = 0; i < scenario->n_workers; i++)
        builder.placement.workers += scenario->workers[i]->count;
    if ((!request->replaying && !check_pinned(&builder, err)) || !add_specs(&builder, err))
        return NULL;

    double memory = 0x1p20 * (spec->memory_mb ? spec->memory_mb : DEFAULT_MEMORY_MB);
    fit_to_memory(builder.specs, probe, memory / (double)MAX(scenario->n_nodes, 1), arena);
    fit_to_constraints(builder.specs, probe, builder.placement.fixed, scenario, arena);
    struct pool *pool = pool_of(builder.specs, arena);
    pool->placement = builder.placement;
    for (size_t i = 0; i < pool->specs.n_items; i++)
        if (is_own(pool->specs.items[i], variables_of(scenario)))
            pool_favor(pool, pool->specs.items[i], arena);
    add_pins(pool, user, arena);
    return pool;
}

bool pool_confirm(const struct pool *pool, struct db *db, struct error *err)
{
    const struct specs *unproven = &pool->placement.unproven;
    const struct settings *unknown = &pool->placement.unknown;
    if (!unproven->n_items && !unknown->n_items)
        return true;
    g_autoptr(Arena) arena = arena_new();
    const struct vars_dialect *dialect = vars_dialect(db_flavor(db));
    for (size_t i = 0; dialect->load_sql && i < unproven->n_items + unknown->n_items; i++) {
        const char *name =
            i < unproven->n_items ? unproven->items[i]->name : unknown->items[i - unproven->n_items]->name;
        db_query(db, dialect->load_sql(name, arena), VARS_QUERY_LIMIT_MS);
    }
    Probe *live = probe_live(db, SERVER_VALUES, arena, err);
    bool known = live;
    for (size_t i = 0; known && i < unknown->n_items; i++)
        known = fit_name(unknown->items[i]->name, live, arena, err) || error_wrap(err, "--set");
    for (size_t i = 0; known && i < unproven->n_items; i++)
        known = dialect->examine ? fit_name(unproven->items[i]->name, live, arena, err)
                                 : fit_is_whole(unproven->items[i], live, arena, err);
    return known;
}

struct settings pool_roll_node(const struct pool *pool, uint32_t run, struct arena *arena)
{
    return pool_roll_startup(pool, pool->placement.seed, run, pool->placement.count, arena);
}

struct settings pool_node_config(const struct pool *pool, struct settings defaults, struct settings roll,
                                 struct arena *arena)
{
    return settings_merge(settings_merge(defaults, roll, arena), pool->placement.fixed, arena);
}

struct settings pool_session_pins(const struct pool *pool)
{
    return pool ? pool->placement.session_pins : (struct settings){0};
}

struct settings pool_global_pins(const struct pool *pool)
{
    return pool ? pool->placement.global_pins : (struct settings){0};
}

const char *pool_error_cause(const struct pool *pool, const char *code)
{
    for (size_t i = 0; pool && i < pool->placement.in_force.n_items; i++) {
        const VariableSpec *spec = pool->placement.in_force.items[i];
        for (size_t j = 0; j < spec->n_errors; j++)
            if (strcmp(spec->errors[j], code) == 0)
                return spec->name;
    }
    return NULL;
}
