/* Conditions in the forms that indexes, partition pruning and join methods serve. */
#include "agent/workload/query/grammar.h"

struct sql *operator_draw(struct query *query)
{
    return word_draw(query, WORDS("=", "=", "=", "<>", "<>", "<", "<=", "<=", ">", ">=", ">="));
}

/* A parameter takes its column's type, which must not change its value. */
static bool takes_parameter(const struct value *value)
{
    return value_is_plain(value) && (value->type == TYPE_INT || value->type == TYPE_TEXT || value->type == TYPE_BOOL);
}

/* Something that stays the same through a scan of `value`'s table. */
static struct sql *draw_bound(struct query *query, const struct scope *scope, const struct value *value)
{
    struct plan *plan = query->plan;
    const struct value *outer = scope->outer && chance(query, 35) ? scope_pick(query, scope->outer, value->type) : NULL;
    if (outer && value_is_plain(value))
        return scoped(scope, value_read(query, outer), value->type);
    struct sql *literal = value->column ? value_near(plan, value->column) : value_any(plan, value->type);
    if (scope->subqueries && value_is_plain(value) && plan_uses(plan, FEATURE_SCALAR_SUBQUERIES, 10)) {
        struct sql *late = SQL(plan, "(SELECT ~0)", scoped(scope, literal, value->type));
        return sql_feature(scoped(scope, late, value->type), FEATURE_SCALAR_SUBQUERIES);
    }
    if (plan->dialect->late_value && !query->defining && value->type == TYPE_INT &&
        plan_uses(plan, FEATURE_OWN_FUNCTIONS, 10)) {
        struct sql *late = SQL(plan, plan->dialect->late_value, scoped(scope, literal, TYPE_INT));
        return sql_feature(scoped(scope, late, TYPE_INT), FEATURE_OWN_FUNCTIONS);
    }
    if (query->parameters && takes_parameter(value))
        return sql_rewritable(SQL(plan, "~0", literal), REWRITE_PARAMETERS, NULL);
    return literal;
}

static struct sql *draw_bounds(struct query *query, const struct scope *scope, const struct value *value)
{
    struct sql *list = sql_list(query->plan, ", ");
    for (uint32_t left = 2 + below(query, chance(query, 90) ? 3 : 12); left > 0; left--)
        sql_append_optional(query->plan, list, draw_bound(query, scope, value));
    return list;
}

static struct sql *restrict_value(struct query *query, const struct scope *scope, const struct value *value, bool point)
{
    struct plan *plan = query->plan;
    struct sql *name = value_stored(query, value);
    uint32_t form = below(query, 100);
    if (form < (point ? 22 : 12) || (value->appeal && !value->expression && tends(query, KNOB_NULL_TEST)))
        return SQL(plan, point || chance(query, 40) ? "(~0 IS NULL)" : "(~0 IS NOT NULL)", name);
    if (value->type == TYPE_BOOL && form < 75)
        return SQL(plan,
                   pick_word(plan->rng, WORDS("(~0 IS TRUE)", "(~0 IS NOT TRUE)", "(~0 IS FALSE)", "(~0 IS NOT FALSE)",
                                              "(~0 IS UNKNOWN)", "(NOT ~0)", "(~0 = TRUE)")),
                   name);
    if (form < 35)
        return SQL(plan, point || chance(query, 70) ? "(~0 IN (~1))" : "(~0 NOT IN (~1))", name,
                   draw_bounds(query, scope, value));
    struct sql *bound = draw_bound(query, scope, value);
    if (point)
        return SQL(plan, "(~0 = ~1)", name, bound);
    if (form < 44)
        return SQL(plan, chance(query, 65) ? "(~0 BETWEEN ~1 AND ~2)" : "(~0 NOT BETWEEN ~1 AND ~2)", name, bound,
                   draw_bound(query, scope, value));
    if (form < 48)
        return SQL(plan, plan->dialect->same, name, bound);
    struct sql *operator_word = operator_draw(query);
    return SQL(plan, chance(query, 88) ? "(~0 ~1 ~2)" : "(~2 ~1 ~0)", name, operator_word, bound);
}

static const struct value *pick_own(struct query *query, const struct scope *scope)
{
    const struct value *value = values_pick(query, scope->values, scope->n_values, TYPE_NONE);
    if (value && value->column && !value->column->keyed && chance(query, 60))
        value = values_pick(query, scope->values, scope->n_values, TYPE_NONE);
    return value;
}

struct sql *restriction_draw(struct query *query, const struct scope *scope, G_GNUC_UNUSED enum type type,
                             G_GNUC_UNUSED unsigned depth)
{
    const struct value *value = pick_own(query, scope);
    return value ? restrict_value(query, scope, value, false) : NULL;
}

const struct value *scope_column(const struct scope *scope, const char *source, const struct column *column)
{
    for (size_t i = 0; i < scope->n_values; i++)
        if (scope->values[i].source == source && scope->values[i].column == column)
            return &scope->values[i];
    return NULL;
}

/* The partition key, an index's columns, or the first columns of two indexes. */
static struct key draw_key(struct query *query, const struct table *table)
{
    if (table->partition_key.n_columns && chance(query, 70))
        return table->partition_key;
    if (table->n_indexes == 0)
        return table->primary;
    struct key key = table->indexes[below(query, table->n_indexes)].key;
    if (key.n_columns == 1)
        key.columns[key.n_columns++] = table->indexes[below(query, table->n_indexes)].key.columns[0];
    return key;
}

struct sql *key_restriction_draw(struct query *query, const struct scope *scope, G_GNUC_UNUSED enum type type,
                                 G_GNUC_UNUSED unsigned depth)
{
    const struct value *anchor = pick_own(query, scope);
    if (!anchor || !anchor->table)
        return NULL;
    struct key key = draw_key(query, anchor->table);
    if (key.n_columns == 1 && chance(query, 60))
        key.columns[key.n_columns++] = key.columns[0];
    bool points = key.n_columns > 1 && key.columns[0] != key.columns[1] && chance(query, 60);
    struct sql *terms = sql_list(query->plan, chance(query, 75) ? " AND " : " OR ");
    for (size_t i = key.n_columns > 1 && chance(query, 15); i < key.n_columns; i++) {
        const struct value *value = scope_column(scope, anchor->source, key.columns[i]);
        if (value && type_is_comparable(query, value->type))
            sql_append_optional(query->plan, terms,
                                scoped(scope, restrict_value(query, scope, value, points), TYPE_BOOL));
    }
    return terms->n_children ? SQL(query->plan, "(~0)", terms) : NULL;
}

struct sql *link_draw(struct query *query, const struct value *left, const struct value *values, size_t n_values,
                      bool equality)
{
    const struct value *right = values_pick(query, values, n_values, left->type);
    if (!right)
        return NULL;
    /* A table joined with itself, or with one like it, on the same column. */
    bool namesake = left->name && chance(query, 45);
    for (size_t i = 0; namesake && i < n_values; i++)
        if (values[i].type == left->type && g_strcmp0(values[i].name, left->name) == 0)
            right = &values[i];
    bool alike = left->column && right->column && left->column->type == right->column->type;
    struct sql *(*name)(struct query *, const struct value *) = alike ? value_stored : value_read;
    struct sql *operator_word = equality || chance(query, 65) ? sql_word(query->plan, "=") : operator_draw(query);
    const char *form = equality || chance(query, 94) ? "(~0 ~2 ~1)" : query->plan->dialect->same;
    struct sql *first = name(query, left);
    return SQL(query->plan, form, first, name(query, right), operator_word);
}

static struct sql *draw_join_link(struct query *query, const struct scope *scope, size_t first_right, bool equality)
{
    for (int draw = 0; draw < 3; draw++) {
        enum type type = chance(query, 50) ? TYPE_INT : TYPE_NONE;
        const struct value *right =
            values_pick(query, scope->values + first_right, scope->n_values - first_right, type);
        if (query->by_keys && first_right < scope->n_values && scope->values[first_right].table)
            right = &scope->values[first_right];
        else if (right && value_is_stored(right) && tends(query, KNOB_KEY_JOIN))
            right = scope_column(scope, right->source, right->table->columns);
        if (!right || (equality && right->type == TYPE_BOOL)) /* it could be simplified to no equality */
            continue;
        struct sql *link = link_draw(query, right, scope->values, first_right, equality);
        if (link)
            return link;
    }
    return NULL;
}

struct sql *join_equality_draw(struct query *query, const struct scope *scope, size_t first_right)
{
    return draw_join_link(query, scope, first_right, true);
}

struct sql *join_condition_draw(struct query *query, const struct scope *scope, size_t first_right)
{
    bool equality = query->by_keys || tends(query, KNOB_KEY_JOIN);
    struct sql *link = query->by_keys || chance(query, 70) ? draw_join_link(query, scope, first_right, equality) : NULL;
    if (!link)
        return predicate_draw(query, scope, tends(query, KNOB_COMPOUND));
    scoped(scope, link, TYPE_BOOL);
    if (chance(query, 55) || (!tends(query, KNOB_COMPOUND) && chance(query, 70)))
        return link;
    const char *form = query->by_keys || chance(query, 65) ? "(~0 AND ~1)" : "(~0 OR ~1)";
    return scoped(scope, SQL(query->plan, form, link, predicate_draw(query, scope, 0)), TYPE_BOOL);
}

struct sql *condition_opaque(struct query *query, struct sql *condition)
{
    return sql_rewritable(SQL(query->plan, "~0", condition), REWRITE_OPAQUE, "(CASE WHEN ~0 THEN 1 ELSE 0 END = 1)");
}
