/* Values of any type. */
#include "agent/workload/query/grammar.h"

static bool function_fits(const struct query *query, const struct function *function, enum type result, enum type first)
{
    if (!plan_has(query->plan, function->feature) || (query->defining && function->flags & QUERIES_ONLY))
        return false;
    if (result && function->result && function->result != result)
        return false;
    if (result && !function->result && !type_is_comparable(query, result))
        return false;
    if (first && (function->arguments[0] != first || function->flags & NO_ARGUMENT))
        return false;
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        if (!plan_has_type(query->plan, function->arguments[i]))
            return false;
    return plan_has_type(query->plan, function->result) && gate_open(&function->gate, query->plan->server);
}

const struct function *function_pick(struct query *query, struct functions functions, enum type result, enum type first)
{
    size_t count = 0;
    for (size_t i = 0; i < functions.count; i++)
        count += function_fits(query, &functions.items[i], result, first);
    size_t skip = count ? below(query, count) : 0;
    for (size_t i = 0; count && i < functions.count; i++)
        if (function_fits(query, &functions.items[i], result, first) && skip-- == 0)
            return &functions.items[i];
    return NULL;
}

struct sql *argument_fitted(struct query *query, const struct function *function, struct sql *argument)
{
    if (argument->type != TYPE_INT || argument->small || !(function->flags & SMALL_ARGUMENTS))
        return argument;
    struct sql *small = SQL(query->plan, query->plan->dialect->small_integer, argument);
    small->type = TYPE_INT;
    return small;
}

static struct sql *draw_stored(struct query *query, const struct scope *scope, enum type type)
{
    const struct value *value = scope_pick(query, scope, type);
    return value && value_is_stored(value) ? value_read(query, value) : value_any(query->plan, type);
}

struct sql *argument_draw(struct query *query, const struct scope *scope, const struct function *function,
                          size_t position, enum type any, unsigned depth)
{
    if (function->flags & NO_ARGUMENT || (position > 0 && !function->arguments[position]))
        return NULL;
    if (function->flags & TELLS_EQUALS_APART)
        return draw_stored(query, scope, function->arguments[position]);
    enum type type = function->arguments[position] ? function->arguments[position]
                     : any                         ? any
                                                   : type_draw(query, scope);
    return argument_fitted(query, function, expression_draw(query, scope, type, depth));
}

static enum feature feature_of(const struct function *function)
{
    if (function->result == TYPE_JSON || function->arguments[0] == TYPE_JSON)
        return FEATURE_JSON;
    if (function->result == TYPE_ARRAY || function->arguments[0] == TYPE_ARRAY || function->arguments[1] == TYPE_ARRAY)
        return FEATURE_ARRAYS;
    return function->feature;
}

static struct sql *call(struct query *query, const struct scope *scope, const struct function *function,
                        struct sql *first, unsigned depth)
{
    struct sql *arguments[MOST_ARGUMENTS] = {first};
    for (size_t i = 1; i < MOST_ARGUMENTS; i++)
        arguments[i] = argument_draw(query, scope, function, i, TYPE_NONE, depth);
    struct sql *node = sql_new(query->plan, function->format, arguments, MOST_ARGUMENTS);
    node->small = (function->flags & SMALL_RESULT) != 0;
    return sql_feature(node, feature_of(function));
}

static bool has_arguments_at_hand(struct query *query, const struct scope *scope, const struct function *function)
{
    for (size_t i = 0; i < MOST_ARGUMENTS && function->arguments[i]; i++)
        if (!scope_pick(query, scope, function->arguments[i]))
            return false;
    return true;
}

struct sql *call_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    const struct function *function = function_pick(query, query->plan->dialect->scalars, type, TYPE_NONE);
    /* A function of constants alone is soon folded away. */
    for (int draw = 0; function && draw < 3 && !has_arguments_at_hand(query, scope, function); draw++)
        function = function_pick(query, query->plan->dialect->scalars, type, TYPE_NONE);
    if (!function)
        return NULL;
    struct sql *first = argument_draw(query, scope, function, 0, function->result ? TYPE_NONE : type, depth);
    return call(query, scope, function, first, depth);
}

struct sql *expression_over(struct query *query, const struct scope *scope, const struct value *value)
{
    const struct function *function = function_pick(query, query->plan->dialect->scalars, TYPE_NONE, value->type);
    struct sql *read = scoped(scope, value_read(query, value), value->type);
    if (!function || !function->result || function->flags & TELLS_EQUALS_APART ||
        !type_is_comparable(query, function->result))
        return read;
    return scoped(scope, call(query, scope, function, argument_fitted(query, function, read), 0), function->result);
}

static struct sql *draw_name(struct query *query, const struct scope *scope, enum type type,
                             G_GNUC_UNUSED unsigned depth)
{
    const struct value *value = scope_pick(query, scope, type);
    return value ? value_read(query, value) : NULL;
}

static struct sql *draw_literal(struct query *query, G_GNUC_UNUSED const struct scope *scope, enum type type,
                                G_GNUC_UNUSED unsigned depth)
{
    return value_any(query->plan, type);
}

static struct sql *draw_case(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    struct plan *plan = query->plan;
    struct sql *subject = NULL, *arms = sql_list(plan, " ");
    if (chance(query, 25))
        subject = expression_draw(query, scope, TYPE_INT, 0);
    for (uint32_t left = chance(query, 75) ? 1 : 2; left > 0; left--) {
        struct sql *when = subject ? value_any(plan, TYPE_INT) : predicate_draw(query, scope, depth);
        sql_append_optional(plan, arms, SQL(plan, "WHEN ~0 THEN ~1", when, expression_draw(query, scope, type, depth)));
    }
    struct sql *otherwise = NULL;
    if (chance(query, 75))
        otherwise = sql_optional(SQL(plan, " ELSE ~0", expression_draw(query, scope, type, depth)));
    return SQL(plan, subject ? "(CASE ~0 ~1~2 END)" : "(CASE ~1~2 END)", subject, arms, otherwise);
}

static struct sql *draw_choice(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    static const char *const forms[] = {"COALESCE(~0, ~1)", "COALESCE(~0, ~1)", "COALESCE(~0, ~1)",
                                        "NULLIF(~0, ~1)",   "GREATEST(~0, ~1)", "LEAST(~0, ~1)"};
    const char *form = type_is_comparable(query, type) ? RNG_PICK(query->plan->rng, forms) : forms[0];
    struct sql *first = expression_draw(query, scope, type, depth);
    struct sql *second = chance(query, 50) ? value_any(query->plan, type) : expression_draw(query, scope, type, depth);
    struct sql *node = SQL(query->plan, form, first, second);
    node->small = first->small && second->small;
    return node;
}

static struct sql *draw_subquery(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    if (!scope->subqueries || !type_is_comparable(query, type))
        return NULL;
    if (!subquery_affordable(query, scope) || chance(query, 25))
        return chance(query, 70) ? SQL(query->plan, "(SELECT ~0)", expression_draw(query, scope, type, depth)) : NULL;
    struct select_request request = {&type, 1, .one_row = true};
    return SQL(query->plan, "(~0)", select_draw(query, scope, request).sql);
}

static struct sql *draw_condition(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    if (type == TYPE_INT && query->plan->dialect->booleans_are_integers && chance(query, 15))
        return SQL(query->plan, "~0", predicate_draw(query, scope, depth));
    return type == TYPE_BOOL ? SQL(query->plan, "~0", predicate_draw(query, scope, depth)) : NULL;
}

/* Leaves come first, and subqueries last. */
enum { LEAF_RULES = 2 };

static const struct production rules[] = {
    {55, FEATURE_NONE, 0, draw_name},
    {6, FEATURE_NONE, 0, draw_literal},
    {22, FEATURE_NONE, 1, call_draw},
    {40, FEATURE_NONE, 1, draw_condition},
    {7, FEATURE_CONDITIONALS, 1, draw_case},
    {20, FEATURE_CONDITIONALS, 1, draw_choice},
    {6, FEATURE_SCALAR_SUBQUERIES, 1, draw_subquery},
};

struct sql *computation_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    size_t first = tends_to_use(query, FEATURE_SCALAR_SUBQUERIES, KNOB_SCALAR) ? G_N_ELEMENTS(rules) - 1 : LEAF_RULES;
    struct sql *node = production_draw(query, rules + first, G_N_ELEMENTS(rules) - first, scope, type, depth + 1);
    return node ? node : expression_draw(query, scope, type, 0);
}

struct sql *expression_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth)
{
    struct sql *node = PRODUCTION_DRAW(query, rules, scope, type, depth);
    return node ? node : scoped(scope, value_any(query->plan, type), type);
}

struct sql *row_expression(struct plan *plan, const struct table *table, enum type type, bool with_foreign)
{
    struct query query = {.plan = plan, .effort = EFFORT_LIGHT, .defining = true};
    struct scope all = scope_new(&query, NULL), scope = scope_closed(&query, &all);
    scope_add_table(&query, &all, table, NULL);
    for (size_t i = 0; i < all.n_values; i++)
        if (column_is_writable(all.values[i].column) && (with_foreign || all.values[i].column->role != ROLE_FOREIGN))
            scope_add(&query, &scope, all.values[i]);
    if (type == TYPE_BOOL)
        return predicate_draw(&query, &scope, 1);
    return expression_draw(&query, &scope, type, 1 + below(&query, 2));
}
