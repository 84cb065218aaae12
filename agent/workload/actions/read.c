#include "agent/workload/actions/read.h"

#include "agent/workload/query/grammar.h"

/* A few columns of the rows with a few ids. */
static struct sql *draw_lookup(struct plan *plan, const struct table *table, bool parameters)
{
    struct query query = {plan, EFFORT_LIGHT, .parameters = parameters};
    struct scope scope = scope_new(&query, NULL);
    scope.subqueries = false;
    scope_add_table(&query, &scope, table, "a");
    struct sql *items = sql_list(plan, ", ");
    for (uint32_t left = 1 + below(&query, 3); left > 0; left--) {
        enum type type = type_draw(&query, &scope);
        sql_append_optional(plan, items, expression_draw(&query, &scope, type, chance(&query, 25)));
    }
    uint32_t id = below(&query, chance(&query, 30) ? MIN(table->rows, HOT_ROWS) : table->rows);
    struct sql *first = sql_rewritable(SQL(plan, "~0", value_numbered(plan, TYPE_INT, id)), REWRITE_PARAMETERS, NULL);
    struct sql *ids = chance(&query, 65)
                          ? SQL(plan, "= ~0", first)
                          : SQL(plan, "BETWEEN ~0 AND ~1", first, sql_printf(plan, "%u", id + 1 + below(&query, 8)));
    struct sql *more =
        chance(&query, 15) ? sql_optional(SQL(plan, " AND ~0", predicate_draw(&query, &scope, 0))) : NULL;
    return SQL(plan, "SELECT ~0 FROM ~1 AS a WHERE a.id ~2~3", items, table_name(plan, table), ids, more);
}

static const struct table *pick_stored(struct plan *plan)
{
    return schema_pick(plan, (struct table_filter){.written = true});
}

bool select_by_key(struct plan *plan)
{
    const struct table *table = pick_stored(plan);
    return table && plan_statement(plan, draw_lookup(plan, table, false));
}

bool select_query(struct plan *plan)
{
    bool explained = plan->dialect->explains && plan_uses(plan, FEATURE_EXPLAIN, 12);
    struct query query = query_new(plan, explained ? EFFORT_CHECK : EFFORT_LIGHT);
    struct sql *select = select_draw(&query, NULL, (struct select_request){.outermost = true}).sql;
    struct sql *explain =
        explained
            ? sql_feature(sql_optional(SQL(plan, "~0 ", word_draw(&query, plan->dialect->explains))), FEATURE_EXPLAIN)
            : NULL;
    plan_statement(plan, SQL(plan, "~0~1", explain, select));
    return true;
}

bool select_for_update(struct plan *plan)
{
    const struct table *table = plan_has(plan, FEATURE_ROW_LOCKS) ? pick_stored(plan) : NULL;
    if (!table)
        return false;
    struct sql *lock = SQL(plan, " ~0", sql_word(plan, pick_word(plan->rng, plan->dialect->row_locks)));
    plan_statement(
        plan, SQL(plan, "~0~1", draw_lookup(plan, table, false), sql_feature(sql_optional(lock), FEATURE_ROW_LOCKS)));
    return true;
}

struct prepared prepared_new(struct plan *plan, struct sql *query)
{
    struct sql *name = sql_printf(plan, "q%u_%u", plan->epoch, ++plan_owner(plan)->serial), *execute = NULL;
    struct sql *prepare = plan->dialect->prepare(plan, name, query, sql_parameters(plan, query), &execute);
    return (struct prepared){
        sql_print(plan, sql_feature(prepare, FEATURE_PREPARED), REWRITE_PARAMETERS),
        sql_print(plan, execute, REWRITE_NONE),
        sql_print(plan, SQL(plan, "DEALLOCATE PREPARE ~0", name), REWRITE_NONE),
    };
}

bool select_prepared(struct plan *plan)
{
    const struct table *table = plan_has(plan, FEATURE_PREPARED) ? pick_stored(plan) : NULL;
    if (!table)
        return false;
    struct prepared prepared = prepared_new(plan, draw_lookup(plan, table, true));
    plan_operation(plan)->statement = prepared.prepare;
    /* PostgreSQL weighs a generic plan after five executions. */
    for (uint32_t left = 2 + rng_below(plan->rng, 7); left > 0; left--) {
        Operation *operation = plan_operation(plan);
        operation->statement = left > 1 ? prepared.execute : prepared.deallocate;
        plan_allows(plan, operation, plan->dialect->unknown_prepared_error);
    }
    return true;
}
