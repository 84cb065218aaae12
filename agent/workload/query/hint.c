/* Hints, which show only under REWRITE_HINTS. They force plans that the costs of small tables would never favour. */
#include "agent/workload/query/grammar.h"

/* One kind would overrule the other, so a statement keeps to one. */
static bool hints_methods(const struct query *query)
{
    return query->plan->dialect->method_hints && query->taste >> 63;
}

static struct sql *hint(struct query *query, const char *format, struct sql *subject)
{
    query->hinted = true;
    return sql_rewritable(SQL(query->plan, "", subject), REWRITE_HINTS, format);
}

struct sql *index_hint_draw(struct query *query, const struct table *table)
{
    struct plan *plan = query->plan;
    if (!plan_has(plan, FEATURE_HINTS) || hints_methods(query) || table->view ||
        (!table->n_indexes && !table->primary.n_columns))
        return NULL;
    size_t index = below(query, table->n_indexes + (table->primary.n_columns > 0));
    struct sql *name = sql_word(plan, index < table->n_indexes ? table->indexes[index].name : "PRIMARY");
    return hint(
        query,
        pick_word(plan->rng, WORDS(" FORCE INDEX (~0)", " FORCE INDEX (~0)", " IGNORE INDEX (~0)", " USE INDEX ()")),
        name);
}

struct sql *method_hint_draw(struct query *query, const struct scope *scope)
{
    struct plan *plan = query->plan;
    if (!plan_has(plan, FEATURE_HINTS) || !hints_methods(query) || !scope->n_values)
        return NULL;
    const struct value *value = &scope->values[below(query, scope->n_values)];
    if (!value_is_stored(value))
        return NULL;
    const char *method = pick_word(plan->rng, plan->dialect->method_hints);
    return hint(query, "/*+ ~0 */ ", SQL(plan, method, sql_word(plan, value->source)));
}
