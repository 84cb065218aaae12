/* Pools of variable specs. A pool never changes, so threads may share it. Each verb returns a new pool that lives in
 * `arena` and may point into its arguments. */
#pragma once

#include "agent/vars/setting.h"
#include "common/error.h"
#include "common/random.h"

struct pool;

/* The catalog of `flavor` (of both for ANY_FLAVOR), up to `max_tier`. */
const struct pool *pool_preset(Flavor flavor, Tier max_tier, struct arena *arena);
const struct pool *pool_filter(const struct pool *pool, const PoolFilter *filter, struct arena *arena);
/* A spec replaces one with its flavor and name. NULL if a spec is invalid or given twice. `pool` may be NULL, for an
 * empty one. */
const struct pool *pool_extend(const struct pool *pool, VariableSpec *const *specs, size_t n_specs, struct arena *arena,
                               struct error *err);
/* A variable's flags go with it. NULL if no spec has that name. */
const struct pool *pool_remove(const struct pool *pool, const char *name, struct arena *arena, struct error *err);
/* NULL if a flavor and name are in both. */
const struct pool *pool_concat(const struct pool *a, const struct pool *b, struct arena *arena, struct error *err);

size_t pool_size(const struct pool *pool);
/* Defaults are filled in, values are plain, and `bool` has become the choices on and off. */
const VariableSpec *pool_spec(const struct pool *pool, size_t index);
/* NULL if absent. */
const VariableSpec *pool_find(const struct pool *pool, const char *name);

/* Draws a value for each startup variable, or for a weighted pick of `count` of them if that is not 0. Every variable
 * has a stream of its own, so removing one leaves the others' values alone. The pool is of one flavor. */
struct settings pool_roll_startup(const struct pool *pool, uint64_t seed, uint32_t run, uint32_t count,
                                  struct arena *arena);
/* NULL if nothing is eligible, or if `pool` is NULL. */
Toggle *pool_draw_toggle(const struct pool *pool, Mechanism mechanism, struct rng *rng, struct arena *arena);
/* A few session settings that cannot change a result, mostly ones that change plans. Empty if there are none, or if
 * `pool` is NULL. */
struct settings pool_draw_flips(const struct pool *pool, struct rng *rng, struct arena *arena);
