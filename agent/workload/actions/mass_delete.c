/* Queries that must step over whole pages of dead rows. */
#include "agent/workload/actions/compare.h"
#include "agent/workload/actions/write.h"
#include "agent/workload/query/grammar.h"

enum { FEWEST_ROWS = 100, COMPARISONS = 20 };

static bool spans_pages(const struct table *table)
{
    return table->rows >= FEWEST_ROWS && table->rows <= SMALL_TABLE_ROWS && !table->referenced;
}

static struct sql *many_rows(struct plan *plan, const struct table *table)
{
    const struct column *column =
        table->n_indexes ? table->indexes[rng_below(plan->rng, table->n_indexes)].key.columns[0] : NULL;
    if (column && column->type->type == TYPE_INT && rng_percent(plan->rng, 60))
        return sql_printf(plan, "%s %s %u", column->name,
                          rng_percent(plan->rng, 50) ? "=" : "<=", rng_below(plan->rng, column->domain));
    return rng_percent(plan->rng, 50) ? sql_word(plan, "id % 8 > 0") : sql_printf(plan, "id > %u", table->rows / 8);
}

static void compare_counts(struct plan *plan, const struct table *table)
{
    struct query query = query_on(plan, EFFORT_CHECK, topic_restrictions());
    struct scope scope = scope_new(&query, NULL);
    scope.subqueries = false;
    scope_add_table(&query, &scope, table, table->name);
    struct sql *name = table_name(plan, table), *filter = predicate_draw(&query, &scope, rng_below(plan->rng, 2));
    struct sql *counted = SQL(plan, "SELECT count(CASE WHEN ~1 THEN 1 END) FROM ~0", name, filter);
    struct sql *filtered =
        SQL(plan, "SELECT ~2count(*) FROM ~0 WHERE ~1", name, filter, method_hint_draw(&query, &scope));
    Comparison *comparison = plan_comparison(plan);
    comparison_add(plan, comparison, "", sql_print(plan, counted, REWRITE_NONE));
    comparison_add(plan, comparison, "count", sql_print(plan, filtered, REWRITE_HINTS));
}

bool compare_after_delete(struct plan *plan)
{
    const struct table *table = target_pick(plan, spans_pages);
    if (!table)
        return false;
    plan_statement(plan, SQL(plan, "DELETE FROM ~0 WHERE ~1", table_name(plan, table), many_rows(plan, table)));
    for (int i = 0; i < COMPARISONS; i++)
        compare_counts(plan, table);
    plan_statement(plan, SQL(plan, "DELETE FROM ~0", table_name(plan, table)));
    table_load(plan, table);
    return true;
}
