#include "agent/workload/actions/compare.h"

#include "agent/vars/pool.h"
#include "agent/workload/actions/read.h"
#include "common/message.h"

Comparison *plan_comparison(struct plan *plan)
{
    return plan_operation(plan)->comparison = MESSAGE_NEW(plan->arena, comparison);
}

Side *comparison_add(struct plan *plan, Comparison *comparison, const char *check, Statement *query)
{
    Side *side = MESSAGE_NEW(plan->arena, side);
    side->check = (char *)check;
    side->query = query;
    ARENA_PUSH(plan->arena, comparison, sides, side);
    return side;
}

bool comparison_add_flipped(struct plan *plan, Comparison *comparison)
{
    struct settings flips = pool_draw_flips(plan->workload->workers[plan->worker].pool, plan->rng, plan->arena);
    if (flips.n_items == 0)
        return false;
    const Side *first = comparison->sides[0];
    Side *side = comparison_add(plan, comparison, "settings", first->query);
    side->touched = first->touched;
    side->settings = flips.items;
    side->n_settings = flips.n_items;
    return true;
}

static Side *add_tree(struct plan *plan, Comparison *comparison, const char *check, struct sql *tree,
                      enum rewrite rewrite)
{
    return comparison_add(plan, comparison, check, sql_print(plan, tree, rewrite));
}

/* The rows for which the filter is true are all the rows, less those for which it is false or NULL. */
static void compare_partitions(struct plan *plan, Comparison *comparison, const struct select *select)
{
    struct sql *all = SQL(plan, "SELECT ~0 FROM ~1", select->items, select->source);
    add_tree(plan, comparison, "", all, REWRITE_NONE);
    struct sql *parts = SQL(plan, "~0 ~1 ~2 UNION ALL ~0 ~1 NOT ~2 UNION ALL ~0 ~1 ~2 IS NULL", all,
                            sql_word(plan, select->clause), select->filter);
    add_tree(plan, comparison, "partition", parts, REWRITE_NONE);
}

/* The filter is computed as an output, and applied outside. */
static void add_moved(struct plan *plan, Comparison *comparison, const struct select *select)
{
    struct sql *inner = SQL(plan, "SELECT ~0, ~1 AS f FROM ~2", select->items, select->filter, select->source);
    struct sql *outer = SQL(plan, "SELECT ~0 FROM (~1) AS m WHERE m.f", select_output_names(plan, select),
                            rng_percent(plan->rng, 70) ? SQL(plan, plan->dialect->fence, inner) : inner);
    add_tree(plan, comparison, g_str_equal(select->clause, "HAVING") ? "having" : "where", outer, REWRITE_NONE);
}

static void add_prepared(struct plan *plan, Comparison *comparison, struct sql *query)
{
    struct prepared prepared = prepared_new(plan, query);
    Side *side = comparison_add(plan, comparison, "prepared", prepared.execute);
    ARENA_PUSH(plan->arena, side, before, prepared.prepare);
    const char *const *generic = plan->dialect->generic_plans;
    if (generic)
        ARENA_PUSH(plan->arena, side, settings, setting_new(plan->arena, generic[0], generic[1]));
    else
        ARENA_PUSH(plan->arena, side, before, prepared.execute); /* the second execution reuses the first one's work */
    ARENA_PUSH(plan->arena, side, after, prepared.deallocate);
}

static void add_rewritten(struct query *query, Comparison *comparison, const struct select *select)
{
    struct plan *plan = query->plan;
    if (query->parameters)
        add_prepared(plan, comparison, select->sql);
    else if (query->hinted && rng_percent(plan->rng, 15))
        add_tree(plan, comparison, "hints", select->sql, REWRITE_HINTS);
    else if (select->filter && rng_percent(plan->rng, 25))
        add_tree(plan, comparison, "opaque", select->sql, REWRITE_OPAQUE);
    else
        add_tree(plan, comparison, "fence", select->sql, REWRITE_FENCE);
}

bool compare_query(struct plan *plan)
{
    struct query query = query_new(plan, EFFORT_CHECK);
    query.parameters = plan_uses(plan, FEATURE_PREPARED, 7);
    uint32_t form = query.parameters ? 99 : rng_below(plan->rng, 100);
    struct select_request request = {.plain = form < 24, .grouped = form >= 24 && form < 34, .outermost = true};
    struct select select = select_draw(&query, NULL, request);
    Comparison *comparison = plan_comparison(plan);
    comparison->ordered = select.ordered;
    bool filtered = request.plain || request.grouped;
    if (filtered && rng_percent(plan->rng, 35)) {
        compare_partitions(plan, comparison, &select);
        return true;
    }
    add_tree(plan, comparison, "", select.sql, REWRITE_NONE);
    bool flipped = rng_percent(plan->rng, 45) && comparison_add_flipped(plan, comparison);
    if (filtered && rng_percent(plan->rng, 70))
        add_moved(plan, comparison, &select);
    else if (!flipped || query.parameters || rng_percent(plan->rng, 60))
        add_rewritten(&query, comparison, &select);
    return true;
}

bool compare_count(struct plan *plan)
{
    struct query query = query_new(plan, EFFORT_CHECK);
    /* Few rows come back, so it can afford more; and fewer tables leave more to each. */
    query.budget *= 3;
    query.tables_left = MIN(query.tables_left, 1 + rng_below(plan->rng, 4));
    struct scope scope = scope_new(&query, NULL);
    struct sql *source = from_draw(&query, &scope, 1 + rng_below(plan->rng, 3)).sql;
    struct sql *filter = predicate_draw(&query, &scope, rng_below(plan->rng, 3));
    Comparison *comparison = plan_comparison(plan);
    struct sql *filtered = SQL(plan, "SELECT count(*) FROM ~0 WHERE ~1", source, filter);
    add_tree(plan, comparison, "", filtered, REWRITE_NONE);
    if (rng_percent(plan->rng, 25))
        comparison_add_flipped(plan, comparison);
    if (query.hinted && rng_percent(plan->rng, 20))
        add_tree(plan, comparison, "hints", filtered, REWRITE_HINTS);
    add_tree(plan, comparison, "count", SQL(plan, "SELECT count(CASE WHEN ~1 THEN 1 END) FROM ~0", source, filter),
             REWRITE_NONE);
    return true;
}
