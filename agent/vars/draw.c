/* Rolls, toggles and flips: all that a pool draws at random. */
#include <math.h>
#include <stdlib.h>

#include "agent/vars/catalog.h"
#include "agent/vars/pool_parts.h"
#include "agent/vars/probe.h"
#include "agent/vars/spec.h"
#include "agent/vars/value.h"
#include "common/message.h"

/* How much likelier the settings check is to flip a variable that changes plans, and then to take one of its flips. */
enum { PLAN_PREFERENCE = 8, FLIP_PERCENT = 85, MAX_FLIP_DRAWS = 4 };
/* Of the draws. A user's own variables are what their run is about. */
enum { OWN_FLIP_PERCENT = 20 };

static void enter(struct lottery *lottery, struct lot lot, uint64_t weight, struct arena *arena)
{
    lot.reach = weight + (lottery->n_lots ? lottery->lots[lottery->n_lots - 1].reach : 0);
    ARENA_PUSH(arena, lottery, lots, lot);
}

static const struct lot *draw_lot(const struct lottery *lottery, struct rng *rng)
{
    if (!lottery->n_lots)
        return NULL;
    size_t low = 0;
    size_t high = lottery->n_lots - 1;
    uint64_t ticket = rng_next(rng) % lottery->lots[high].reach;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ticket < lottery->lots[middle].reach)
            high = middle;
        else
            low = middle + 1;
    }
    return &lottery->lots[low];
}

static bool flippable(const VariableSpec *spec)
{
    return spec && spec->neutral && spec_has(spec, MECHANISM__SESSION);
}

/* The constraints and the flip groups that go with the pool's specs, or NULL. */
static const Catalog *catalog_file(const struct pool *pool)
{
    for (size_t i = 0; i < pool->specs.n_items; i++)
        if (pool->specs.items[i]->flavor != FLAVOR__ANY_FLAVOR)
            return catalog_of(pool->specs.items[i]->flavor)->file;
    return NULL;
}

void pool_prepare_draws(struct pool *pool, struct arena *arena)
{
    for (size_t i = 0; i < pool->specs.n_items; i++) {
        const VariableSpec *spec = pool->specs.items[i];
        for (Mechanism mechanism = 0; mechanism < MECHANISM__STARTUP; mechanism++)
            if (spec_has(spec, mechanism))
                enter(&pool->toggles[mechanism], (struct lot){.spec = spec}, spec->weight, arena);
        if (flippable(spec))
            enter(&pool->flips, (struct lot){.spec = spec}, spec->weight * (spec->n_flips ? PLAN_PREFERENCE : 1),
                  arena);
    }
    const Catalog *catalog = catalog_file(pool);
    for (size_t i = 0; catalog && i < catalog->n_flip_groups; i++) {
        const FlipGroup *group = catalog->flip_groups[i];
        bool whole = true;
        for (size_t j = 0; j < group->n_settings; j++)
            whole = whole && flippable(pool_find(pool, group->settings[j]->name));
        if (whole)
            enter(&pool->flips, (struct lot){.group = group}, group->weight * PLAN_PREFERENCE, arena);
    }
}

void pool_favor(struct pool *pool, const VariableSpec *spec, struct arena *arena)
{
    if (flippable(spec))
        enter(&pool->own_flips, (struct lot){.spec = spec}, spec->weight, arena);
}

Toggle *pool_draw_toggle(const struct pool *pool, Mechanism mechanism, struct rng *rng, struct arena *arena)
{
    const struct lot *lot = pool && mechanism < MECHANISM__STARTUP ? draw_lot(&pool->toggles[mechanism], rng) : NULL;
    if (!lot)
        return NULL;
    Toggle *toggle = MESSAGE_NEW(arena, toggle);
    toggle->mechanism = mechanism;
    toggle->setting = setting_new(arena, lot->spec->name, spec_draw(lot->spec, rng, arena));
    return toggle;
}

static void add_unless_any_is_set(struct settings *flips, struct settings more, struct arena *arena)
{
    for (size_t i = 0; i < more.n_items; i++)
        if (settings_get(*flips, more.items[i]->name))
            return;
    for (size_t i = 0; i < more.n_items; i++)
        ARENA_PUSH(arena, flips, items, setting_new(arena, more.items[i]->name, more.items[i]->value));
}

struct settings pool_draw_flips(const struct pool *pool, struct rng *rng, struct arena *arena)
{
    struct settings flips = {0};
    if (!pool || !pool->flips.n_lots)
        return flips;
    for (int64_t draws = rng_between(rng, 2, MAX_FLIP_DRAWS); draws > 0; draws--) {
        bool own = pool->own_flips.n_lots && rng_percent(rng, OWN_FLIP_PERCENT);
        const struct lot *lot = draw_lot(own ? &pool->own_flips : &pool->flips, rng);
        if (lot->group) {
            add_unless_any_is_set(&flips, SETTINGS_OF(lot->group, settings), arena);
        } else if (!settings_get(flips, lot->spec->name)) {
            const VariableSpec *spec = lot->spec;
            const char *value = spec->n_flips && rng_percent(rng, FLIP_PERCENT)
                                    ? spec->flips[rng_below(rng, spec->n_flips)]
                                    : spec_draw(spec, rng, arena);
            ARENA_PUSH(arena, &flips, items, setting_new(arena, spec->name, value));
        }
    }
    return flips;
}

struct candidate {
    Setting *setting;
    double rank;
    bool shared;
};

struct candidates {
    struct candidate *items;
    size_t n_items;
};

static int by_rank(const void *a, const void *b)
{
    double difference = ((const struct candidate *)a)->rank - ((const struct candidate *)b)->rank;
    return (difference > 0) - (difference < 0);
}

static int by_name(const void *a, const void *b)
{
    return setting_names_compare((*(Setting *const *)a)->name, (*(Setting *const *)b)->name);
}

/* The first of them are a weighted pick without replacement, in which no variable's luck depends on another's. */
static struct candidates rank_candidates(const struct pool *pool, uint64_t seed, uint32_t run, struct arena *arena)
{
    struct candidates all = {0};
    for (size_t i = 0; i < pool->specs.n_items; i++) {
        const VariableSpec *spec = pool->specs.items[i];
        if (!spec_has(spec, MECHANISM__STARTUP))
            continue;
        struct rng rng = rng_stream(seed, "startup-%u/%s", run, spec->name);
        double rank = -log((double)((rng_next(&rng) >> 11) + 1) * 0x1p-53) / spec->weight;
        const char *value = spec_draw(spec, &rng, arena);
        double number;
        if (spec->per_worker && value_number(spec->flavor, value, 1, &number))
            value = arena_printf(arena, "%.0f", number + (double)spec->per_worker * pool->placement.workers);
        if (!value_is_default(value))
            ARENA_PUSH(arena, &all, items,
                       ((struct candidate){setting_new(arena, spec->name, value), rank, spec->shared}));
    }
    if (all.n_items)
        qsort(all.items, all.n_items, sizeof *all.items, by_rank);
    return all;
}

struct settings pool_meet_needs(const struct pool *pool, struct settings roll, struct arena *arena)
{
    const Catalog *catalog = catalog_file(pool);
    const Probe *probe = pool->placement.probe;
    for (size_t i = 0; catalog && i < catalog->n_constraints; i++) {
        const Constraint *rule = catalog->constraints[i];
        for (size_t j = 0; j < rule->n_needs && settings_share_any(roll, SETTINGS_OF(rule, when)); j++) {
            const char *name = rule->needs[j]->name;
            if (probe ? probe_find(probe, name) != NULL : pool_find(pool, name) != NULL)
                roll = settings_merge(roll, (struct settings){&rule->needs[j], 1}, arena);
        }
    }
    return roll;
}

/* Shared variables come from run 0, so that all nodes of a seed have the same ones with the same values. */
struct settings pool_roll_startup(const struct pool *pool, uint64_t seed, uint32_t run, uint32_t count,
                                  struct arena *arena)
{
    struct settings roll = {0};
    struct candidates first = rank_candidates(pool, seed, 0, arena);
    struct candidates own = run ? rank_candidates(pool, seed, run, arena) : first;
    size_t limit = count ? count : SIZE_MAX;
    for (size_t i = 0; i < MIN(first.n_items, limit); i++)
        if (first.items[i].shared)
            ARENA_PUSH(arena, &roll, items, first.items[i].setting);
    for (size_t i = 0; i < own.n_items && roll.n_items < limit; i++)
        if (!own.items[i].shared)
            ARENA_PUSH(arena, &roll, items, own.items[i].setting);
    roll = pool_meet_needs(pool, roll, arena);
    if (roll.n_items)
        qsort(roll.items, roll.n_items, sizeof *roll.items, by_name);
    return roll;
}
