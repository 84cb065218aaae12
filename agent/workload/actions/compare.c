#include "agent/workload/actions/compare.h"

#include "agent/vars/pool.h"
#include "agent/workload/actions/read.h"
#include "agent/workload/query/grammar.h"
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

static bool flip_settings(struct plan *plan, Side *side)
{
    struct settings flips = pool_draw_flips(plan->workload->workers[plan->worker].pool, plan->rng, plan->arena);
    side->settings = flips.items;
    side->n_settings = flips.n_items;
    return flips.n_items > 0;
}

bool comparison_add_flipped(struct plan *plan, Comparison *comparison)
{
    Side *side = comparison_add(plan, comparison, "settings", comparison->sides[0]->query);
    side->touched = comparison->sides[0]->touched;
    bool flipped = flip_settings(plan, side);
    comparison->n_sides -= !flipped;
    return flipped;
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
static struct sql *with_filter_moved(struct plan *plan, const struct select *select)
{
    struct sql *inner = SQL(plan, "SELECT ~0, ~1 AS f FROM ~2", select->items, select->filter, select->source);
    return SQL(plan, "SELECT ~0 FROM (~1) AS m WHERE m.f", select_output_names(plan, select),
               SQL(plan, plan->dialect->fence, inner));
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

/* `reference` leaves the optimizer little to do. The query itself often gets other settings too, which tries more
 * plans for each answer that is worked out. */
static void compare_with(struct plan *plan, Comparison *comparison, const char *check, Statement *reference,
                         struct sql *query)
{
    comparison_add(plan, comparison, "", reference);
    Side *side = add_tree(plan, comparison, check, query, REWRITE_NONE);
    if (rng_percent(plan->rng, 45))
        flip_settings(plan, side);
}

/* False if the draw falls to another check. */
static bool compare_plans(struct query *query, Comparison *comparison, struct sql *tree)
{
    struct plan *plan = query->plan;
    bool hints = query->hinted && tends(query, KNOB_HINTS);
    bool flips = query->by_keys || (plan->workload->workers[plan->worker].pool && rng_percent(plan->rng, 12));
    if (!query->parameters && !hints && !flips)
        return false;
    add_tree(plan, comparison, "", tree, REWRITE_NONE);
    if (query->parameters)
        add_prepared(plan, comparison, tree);
    else if (hints)
        add_tree(plan, comparison, "hints", tree, REWRITE_HINTS);
    else if (!comparison_add_flipped(plan, comparison) && !query->by_keys)
        add_tree(plan, comparison, "fence", tree, REWRITE_FENCE);
    if (query->by_keys)
        comparison_add_flipped(plan, comparison);
    return true;
}

bool compare_query(struct plan *plan)
{
    struct query query = query_new(plan, EFFORT_CHECK);
    query.parameters = plan_uses(plan, FEATURE_PREPARED, 6);
    uint32_t form = rng_below(plan->rng, 100);
    struct select_request request = {.plain = form < 28,
                                     .grouped = form >= 28 && tends(&query, KNOB_GROUP) && chance(&query, 25),
                                     .outermost = true};
    struct select select = select_draw(&query, NULL, request);
    Comparison *comparison = plan_comparison(plan);
    comparison->ordered = select.ordered;
    if (compare_plans(&query, comparison, select.sql))
        return true;
    bool filtered = request.plain || request.grouped;
    if (filtered && rng_percent(plan->rng, 20)) {
        compare_partitions(plan, comparison, &select);
    } else if (filtered && rng_percent(plan->rng, request.grouped ? 80 : 40)) {
        Statement *moved = sql_print(plan, with_filter_moved(plan, &select), REWRITE_FENCE);
        compare_with(plan, comparison, g_str_equal(select.clause, "HAVING") ? "having" : "where", moved, select.sql);
    } else {
        enum rewrite rewrite = rng_percent(plan->rng, 80) ? REWRITE_FENCE | REWRITE_OPAQUE : REWRITE_FENCE;
        compare_with(plan, comparison, "fence", sql_print(plan, select.sql, rewrite), select.sql);
    }
    return true;
}

bool compare_count(struct plan *plan)
{
    bool joins = rng_percent(plan->rng, 25);
    struct query query = query_on(plan, EFFORT_CHECK, joins ? topic_draw(plan) : topic_restrictions());
    query.tables_left = joins ? query.tables_left : 1;
    query.budget *= 2; /* one row comes back */
    query.parameters = plan_uses(plan, FEATURE_PREPARED, 6);
    struct scope scope = scope_new(&query, NULL);
    struct sql *source = from_draw(&query, &scope, 1U + joins).sql;
    struct sql *filter =
        predicate_draw(&query, &scope, rng_percent(plan->rng, 50) ? 0 : 1U + rng_percent(plan->rng, 25));
    Comparison *comparison = plan_comparison(plan);
    struct sql *filtered =
        SQL(plan, "SELECT ~2count(*) FROM ~0 WHERE ~1", source, filter, method_hint_draw(&query, &scope));
    if (!compare_plans(&query, comparison, filtered)) {
        struct sql *counted = SQL(plan, "SELECT count(CASE WHEN ~1 THEN 1 END) FROM ~0", source, filter);
        compare_with(plan, comparison, "count", sql_print(plan, counted, REWRITE_NONE), filtered);
    }
    return true;
}
