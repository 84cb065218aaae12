#include "agent/vars/pool.h"

#include "agent/vars/catalog.h"
#include "agent/vars/pool_parts.h"
#include "agent/vars/spec.h"
#include "common/suggest.h"

enum { MAX_NEW_SPECS = 5000 };

struct pool *pool_of(struct specs specs, struct arena *arena)
{
    struct pool *pool = ARENA_NEW(arena, struct pool);
    for (size_t i = 0; i < specs.n_items; i++)
        if (!spec_is_empty(specs.items[i]))
            ARENA_PUSH(arena, &pool->specs, items, specs.items[i]);
    pool_prepare_draws(pool, arena);
    return pool;
}

VariableSpec **specs_find(struct specs specs, const char *name)
{
    for (size_t i = 0; i < specs.n_items; i++)
        if (setting_names_equal(specs.items[i]->name, name))
            return &specs.items[i];
    return NULL;
}

size_t pool_size(const struct pool *pool)
{
    return pool->specs.n_items;
}

const VariableSpec *pool_spec(const struct pool *pool, size_t index)
{
    return pool->specs.items[index];
}

const VariableSpec *pool_find(const struct pool *pool, const char *name)
{
    VariableSpec **found = pool ? specs_find(pool->specs, name) : NULL;
    return found ? *found : NULL;
}

static bool flavors_meet(Flavor a, Flavor b)
{
    return a == b || a == FLAVOR__ANY_FLAVOR || b == FLAVOR__ANY_FLAVOR;
}

static bool has_twin(struct specs specs, const VariableSpec *spec)
{
    for (size_t i = 0; i < specs.n_items; i++)
        if (flavors_meet(specs.items[i]->flavor, spec->flavor) && setting_names_equal(specs.items[i]->name, spec->name))
            return true;
    return false;
}

static bool add_unique(struct specs *specs, VariableSpec *spec, struct arena *arena, struct error *err)
{
    if (has_twin(*specs, spec))
        return error_about(err, spec->name, "variable %s is given twice", spec->name);
    ARENA_PUSH(arena, specs, items, spec);
    return true;
}

const struct pool *pool_preset(Flavor flavor, Tier max_tier, struct arena *arena)
{
    struct specs specs = {0};
    for (Flavor each = FLAVOR__POSTGRES; each <= FLAVOR__MYSQL; each++) {
        const struct catalog *catalog = flavors_meet(flavor, each) ? catalog_of(each) : NULL;
        for (size_t i = 0; catalog && i < catalog->n_specs; i++)
            if (catalog->specs[i]->tier <= max_tier)
                ARENA_PUSH(arena, &specs, items, catalog->specs[i]);
    }
    return pool_of(specs, arena);
}

const struct pool *pool_filter(const struct pool *pool, const PoolFilter *filter, struct arena *arena)
{
    struct specs specs = {0};
    for (size_t i = 0; i < pool->specs.n_items; i++) {
        VariableSpec *spec = pool->specs.items[i];
        if (!flavors_meet(filter->flavor, spec->flavor) || (filter->tier && spec->tier != filter->tier) ||
            (filter->max_tier && spec->tier > filter->max_tier))
            continue;
        if (filter->n_mechanisms)
            spec = spec_keep_mechanisms(spec, filter->mechanisms, filter->n_mechanisms, arena);
        ARENA_PUSH(arena, &specs, items, spec);
    }
    return pool_of(specs, arena);
}

const struct pool *pool_extend(const struct pool *pool, VariableSpec *const *specs, size_t n_specs, struct arena *arena,
                               struct error *err)
{
    if (n_specs > MAX_NEW_SPECS) {
        error_about(err, specs[MAX_NEW_SPECS], "more than %d variables are added", MAX_NEW_SPECS);
        return NULL;
    }
    struct specs added = {0};
    for (size_t i = 0; i < n_specs; i++) {
        VariableSpec *spec = spec_normalize(specs[i], arena, err);
        if (!spec || !add_unique(&added, spec, arena, err))
            return NULL;
    }
    struct specs all = {0};
    for (size_t i = 0; pool && i < pool->specs.n_items; i++)
        if (!has_twin(added, pool->specs.items[i]))
            ARENA_PUSH(arena, &all, items, pool->specs.items[i]);
    for (size_t i = 0; i < added.n_items; i++)
        ARENA_PUSH(arena, &all, items, added.items[i]);
    return pool_of(all, arena);
}

const struct pool *pool_remove(const struct pool *pool, const char *name, struct arena *arena, struct error *err)
{
    struct specs kept = {0};
    const char **names = ARENA_ARRAY(arena, const char *, pool->specs.n_items);
    for (size_t i = 0; i < pool->specs.n_items; i++) {
        names[i] = pool->specs.items[i]->name;
        if (!setting_names_overlap(names[i], name))
            ARENA_PUSH(arena, &kept, items, pool->specs.items[i]);
    }
    if (pool_find(pool, name))
        return pool_of(kept, arena);
    suggest_refuse(err, "variable to remove", name, names, pool->specs.n_items);
    return NULL;
}

const struct pool *pool_concat(const struct pool *a, const struct pool *b, struct arena *arena, struct error *err)
{
    struct specs specs = {0};
    for (size_t i = 0; i < a->specs.n_items; i++)
        ARENA_PUSH(arena, &specs, items, a->specs.items[i]);
    for (size_t i = 0; i < b->specs.n_items; i++)
        if (!add_unique(&specs, b->specs.items[i], arena, err))
            return NULL;
    return pool_of(specs, arena);
}
