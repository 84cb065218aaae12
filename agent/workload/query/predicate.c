/* Conditions. */
#include "agent/workload/query/grammar.h"

static struct sql *operand(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    struct sql *value = expression_draw(query, scope, type, depth);
    return SQL(query->plan, query->plan->dialect->types[type].comparable, value);
}

static struct sql *draw_comparison(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    type = type_draw(query, scope);
    struct sql *left = operand(query, scope, type, depth + chance(query, 40));
    struct sql *right = chance(query, 35) ? value_any(query->plan, type) : operand(query, scope, type, depth);
    const char *form = chance(query, 90) ? "(~0 ~2 ~1)" : query->plan->dialect->same;
    return SQL(query->plan, form, left, right, operator_draw(query));
}

static struct sql *draw_connective(struct query *query, const struct scope *scope, G_GNUC_UNUSED enum type type,
                                   unsigned depth)
{
    struct sql *terms = sql_list(query->plan, chance(query, 45) ? " AND " : " OR ");
    for (uint32_t left = chance(query, 85) ? 2 : 3; left > 0; left--)
        sql_append_optional(query->plan, terms, predicate_draw(query, scope, depth));
    return SQL(query->plan, "(~0)", terms);
}

static struct sql *draw_truth_test(struct query *query, const struct scope *scope, G_GNUC_UNUSED enum type type,
                                   unsigned depth)
{
    static const char *const tests[] = {"(~0 IS TRUE)",      "(~0 IS NOT TRUE)", "(~0 IS FALSE)",
                                        "(~0 IS NOT FALSE)", "(~0 IS UNKNOWN)",  "(~0 IS NOT UNKNOWN)"};
    struct plan *plan = query->plan;
    struct sql *call = chance(query, 30) ? call_draw(query, scope, TYPE_BOOL, 0) : NULL;
    struct sql *condition = call ? scoped(scope, call, TYPE_BOOL) : predicate_draw(query, scope, depth);
    if (!plan_uses(plan, FEATURE_TRUTH_TESTS, 68))
        return SQL(plan, "(NOT ~0)", condition);
    return sql_feature(SQL(plan, RNG_PICK(plan->rng, tests), condition), FEATURE_TRUTH_TESTS);
}

static struct sql *draw_null_test(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    type = type_draw(query, scope);
    const char *form = chance(query, 40) ? "(~0 IS NULL)" : "(~0 IS NOT NULL)";
    return SQL(query->plan, form, expression_draw(query, scope, type, depth));
}

/* A boolean column, or a function that gives a truth value. */
static struct sql *draw_boolean(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    const struct value *value = chance(query, 70) ? scope_pick(query, scope, type) : NULL;
    /* MySQL takes only a comparison where a definition wants a condition. */
    if (value && value->source)
        return value_read(query, value);
    struct sql *call = call_draw(query, scope, type, depth);
    return call && !scope->subqueries ? SQL(query->plan, "(~0 IS TRUE)", scoped(scope, call, type)) : call;
}

static struct sql *draw_constant(struct query *query, G_GNUC_UNUSED const struct scope *scope,
                                 G_GNUC_UNUSED enum type type, G_GNUC_UNUSED unsigned depth)
{
    return word_draw(query, WORDS("(1 = 1)", "(1 = 1)", "(1 = 0)", "(1 = NULL)"));
}

static struct sql *draw_index_condition(struct query *query, const struct scope *scope, G_GNUC_UNUSED enum type type,
                                        G_GNUC_UNUSED unsigned depth)
{
    const struct value *value = scope->n_values ? &scope->values[below(query, scope->n_values)] : NULL;
    if (!value || !value->source)
        return NULL;
    const struct function *function =
        function_pick(query, query->plan->dialect->index_conditions, TYPE_NONE, value->type);
    if (!function)
        return NULL;
    struct sql *arguments[MOST_ARGUMENTS] = {value_stored(query, value)};
    for (size_t i = 1; i < MOST_ARGUMENTS && function->arguments[i]; i++)
        arguments[i] = value_numbered(query->plan, function->arguments[i], below(query, 4));
    return sql_new(query->plan, function->format, arguments, MOST_ARGUMENTS);
}

static struct sql *draw_row(struct query *query, const struct scope *scope, const enum type types[2])
{
    struct sql *first = operand(query, scope, types[0], 0);
    return SQL(query->plan, "(~0, ~1)", first, operand(query, scope, types[1], 0));
}

static struct sql *draw_row_comparison(struct query *query, const struct scope *scope, enum type type,
                                       G_GNUC_UNUSED unsigned depth)
{
    type = type_draw(query, scope);
    const enum type types[] = {type, TYPE_INT};
    struct sql *left = draw_row(query, scope, types);
    struct sql *constant = value_any(query->plan, type);
    struct sql *right = SQL(query->plan, "(~0, ~1)", constant, value_any(query->plan, TYPE_INT));
    if (chance(query, 30))
        return SQL(query->plan, "(~0 IN (~1, ~2))", left, right, draw_row(query, scope, types));
    return SQL(query->plan, "(~0 ~1 ~2)", left, operator_draw(query), right);
}

static struct sql *draw_membership(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    struct plan *plan = query->plan;
    if (!subquery_affordable(query, scope))
        return NULL;
    type = type_draw(query, scope);
    const enum type types[] = {type, TYPE_INT};
    bool pair = plan_uses(plan, FEATURE_ROW_COMPARISONS, 15);
    struct sql *left =
        pair ? draw_row(query, scope, types) : operand(query, scope, type, chance(query, 25) ? depth : 0);
    struct select_request request = {types, pair ? 2 : 1, .unlimited = !plan->dialect->limits_in_subqueries};
    /* Only a subquery that is not correlated can be hashed or joined. */
    const struct scope *outer = query->by_keys ? NULL : scope;
    /* A fence would make the subquery harder to plan, not easier: IN pushes its own condition down to it. */
    bool unfenced = query->unfenced;
    query->unfenced = true;
    struct sql *rows = select_draw(query, outer, request).sql;
    query->unfenced = unfenced;
    if (pair || query->by_keys || chance(query, 75))
        return SQL(plan, chance(query, 62) ? "(~0 IN (~1))" : "(~0 NOT IN (~1))", left, rows);
    const char *form = chance(query, 55) ? "(~0 ~2 ANY (~1))" : "(~0 ~2 ALL (~1))";
    return SQL(plan, form, left, rows, operator_draw(query));
}

static struct sql *draw_exists(struct query *query, const struct scope *scope, enum type type,
                               G_GNUC_UNUSED unsigned depth)
{
    if (!subquery_affordable(query, scope))
        return NULL;
    type = TYPE_INT;
    const char *form = chance(query, 50) ? "(EXISTS (~0))" : "(NOT EXISTS (~0))";
    bool plain = chance(query, 70);
    return SQL(query->plan, form,
               select_draw(query, scope, (struct select_request){&type, 1, .plain = plain, .semijoin = plain}).sql);
}

struct sql *predicate_draw(struct query *query, const struct scope *scope, unsigned depth)
{
    static const struct production compounds[] = {
        {4, FEATURE_NONE, 1, draw_connective},
        {1, FEATURE_NONE, 1, draw_truth_test},
    };
    static const struct production subqueries[] = {
        {5, FEATURE_IN_SUBQUERIES, 0, draw_membership},
        {4, FEATURE_EXISTS, 0, draw_exists},
    };
    static const struct production restrictions[] = {
        {12, FEATURE_NONE, 0, restriction_draw},
        {8, FEATURE_NONE, 0, key_restriction_draw},
        {1, FEATURE_NONE, 0, draw_index_condition},
    };
    static const struct production others[] = {
        {16, FEATURE_NONE, 0, draw_comparison}, {12, FEATURE_NONE, 0, draw_null_test},
        {20, FEATURE_NONE, 0, draw_boolean},    {18, FEATURE_NONE, 0, draw_truth_test},
        {4, FEATURE_NONE, 0, draw_constant},    {3, FEATURE_ROW_COMPARISONS, 0, draw_row_comparison},
    };
    struct sql *node = NULL;
    if (depth > 0 && chance(query, 75))
        node = PRODUCTION_DRAW(query, compounds, scope, TYPE_BOOL, depth);
    if (!node && !query->without_subquery_conditions && tends(query, KNOB_SUBQUERY))
        node = PRODUCTION_DRAW(query, subqueries, scope, TYPE_BOOL, depth);
    if (!node && tends(query, KNOB_RESTRICTION))
        node = PRODUCTION_DRAW(query, restrictions, scope, TYPE_BOOL, depth);
    if (!node)
        node = PRODUCTION_DRAW(query, others, scope, TYPE_BOOL, depth);
    return node ? node : scoped(scope, draw_null_test(query, scope, TYPE_BOOL, 0), TYPE_BOOL);
}
