/* Aggregates and GROUP BY. */
#include "agent/workload/query/grammar.h"

static struct sql *draw_argument(struct query *query, const struct scope *inputs, const struct function *function,
                                 enum type type)
{
    enum type any = function->result ? TYPE_NONE : type;
    if (!(function->flags & COLUMN_ARGUMENT))
        return argument_draw(query, inputs, function, 0, any, chance(query, 30));
    const struct value *value =
        values_pick(query, inputs->values, inputs->n_values, function->arguments[0] ? function->arguments[0] : any);
    return value ? argument_fitted(query, function, value_read(query, value)) : NULL;
}

static bool has_computed(const struct scope *scope)
{
    for (size_t i = 0; i < scope->n_values; i++)
        if (scope->values[i].expression)
            return true;
    return false;
}

struct sql *aggregate_draw(struct query *query, const struct scope *inputs, enum type type, struct sql *over)
{
    struct plan *plan = query->plan;
    /* An aggregate over outer values alone would belong to the outer query. */
    struct scope own = scope_closed(query, inputs);
    type = type ? type : type_draw(query, &own);
    struct functions aggregates = plan->dialect->aggregates;
    const struct function *function =
        type == TYPE_INT && chance(query, 15) ? aggregates.items : function_pick(query, aggregates, type, TYPE_NONE);
    if (!function || (over && function->flags & NO_WINDOW))
        return NULL;
    struct sql *argument = draw_argument(query, &own, function, type);
    if (!argument && !(function->flags & NO_ARGUMENT))
        return NULL;
    struct sql *filter = NULL;
    if (plan->dialect->filter && !(over && has_computed(inputs)) && chance(query, 12))
        filter = sql_optional(SQL(plan, plan->dialect->filter, predicate_draw(query, &own, 0)));
    struct sql *node = SQL(plan, function->format, argument, SQL(plan, "~0~1", filter, over));
    node->type = type;
    return sql_feature(node, over ? FEATURE_WINDOWS : FEATURE_AGGREGATES);
}

/* Returns the key's place in `keys`, or NULL. */
static struct sql *add_key(struct query *query, const struct scope *inputs, struct scope *groups, struct sql *keys)
{
    const struct dialect *dialect = query->plan->dialect;
    const struct value *value = values_pick(query, inputs->values, inputs->n_values, TYPE_NONE);
    if (!value || (!value_is_plain(value) && !dialect->groups_by_expressions))
        return NULL;
    for (size_t i = 0; i < groups->n_values; i++)
        if (g_strcmp0(groups->values[i].name, value->name) == 0) /* MySQL's HAVING goes by the bare name */
            return NULL;
    struct scope own = scope_closed(query, inputs);
    /* The key is printed again wherever it is used, and must read the same. */
    bool parameters = query->parameters;
    query->parameters = false;
    bool computed = dialect->groups_by_expressions && chance(query, 35);
    struct sql *key = computed ? expression_over(query, &own, value) : value_read(query, value);
    query->parameters = parameters;
    scope_add(query, groups,
              (struct value){key->type, key->small, value->source, value->name,
                             computed || !value_is_plain(value) || !value_is_stored(value) ? NULL : value->column,
                             .expression = key, .appeal = 1});
    if (dialect->refuses_loose_grouping)
        sql_append_optional(query->plan, keys, key);
    else
        sql_append(query->plan, keys, key);
    return key;
}

struct sql *grouping_draw(struct query *query, const struct scope *inputs, struct scope *groups, bool with_keys)
{
    struct plan *plan = query->plan;
    struct sql *keys = sql_list(plan, ", "), *last = NULL;
    for (uint32_t left = with_keys ? 1 + below(query, chance(query, 75) ? 2 : 3) : 0; left > 0; left--) {
        struct sql *key = add_key(query, inputs, groups, keys);
        last = key ? key : last;
    }
    for (uint32_t left = last ? below(query, 3) : 1 + below(query, 2); left > 0; left--) {
        struct sql *aggregate = aggregate_draw(query, inputs, TYPE_NONE, NULL);
        if (aggregate)
            scope_add(query, groups, (struct value){aggregate->type, .expression = aggregate, .appeal = 1});
    }
    if (!last)
        return NULL;
    if (tends_to_use(query, FEATURE_ROLLUP, KNOB_ROLLUP)) {
        keys->scope = groups->id;
        keys = sql_feature(SQL(plan, pick_word(plan->rng, plan->dialect->groupings), keys), FEATURE_ROLLUP);
        keys->scope = groups->id;
        query->rolls_up = true;
        if (plan->dialect->grouping_function && chance(query, 30))
            scope_add(query, groups,
                      (struct value){TYPE_INT, .expression = SQL(plan, plan->dialect->grouping_function, last)});
    }
    return sql_feature(SQL(plan, " GROUP BY ~0", keys), FEATURE_AGGREGATES);
}
