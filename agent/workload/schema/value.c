#include "agent/workload/schema/value.h"

static const char *const numeric_endings[] = {".0", ".00", "", ".5"};

const char *value_text(struct plan *plan, enum type type, uint32_t number)
{
    struct arena *arena = plan->arena;
    switch (type) {
    case TYPE_BOOL:
        return number % 2 ? "TRUE" : "FALSE";
    case TYPE_NUMERIC:
        return arena_printf(arena, "%u%s", number, RNG_PICK(plan->rng, numeric_endings));
    case TYPE_FLOAT:
        return arena_printf(arena, "%u.%u", number / 2, number % 2 * 5);
    case TYPE_TEXT:
    case TYPE_BINARY:
        return arena_printf(arena, "a%u", number);
    case TYPE_DATE:
        return arena_printf(arena, "2020-01-%02u", number % 28 + 1);
    case TYPE_TIMESTAMP:
        return arena_printf(arena, "2020-01-01 %02u:00:00", number % 24);
    case TYPE_TIME:
        return arena_printf(arena, "%02u:00:00", number % 24);
    case TYPE_JSON:
        return arena_printf(arena, "{\"a\": %u, \"b\": [%u, 1]}", number, number % 3);
    case TYPE_ARRAY:
        return number % 4 ? arena_printf(arena, "{%u,%u}", number, number % 3) : "{}";
    default:
        return arena_printf(arena, "%u", number);
    }
}

static struct sql *typed(struct sql *node, enum type type)
{
    node->type = type;
    return node;
}

struct sql *value_numbered(struct plan *plan, enum type type, uint32_t number)
{
    struct sql *literal = SQL(plan, plan->dialect->types[type].literal, sql_word(plan, value_text(plan, type, number)));
    literal->small = number <= INT16_MAX;
    return typed(literal, type);
}

struct sql *value_null(struct plan *plan, enum type type)
{
    const struct type_syntax *syntax = &plan->dialect->types[type];
    return typed(syntax->null ? sql_word(plan, syntax->null) : sql_printf(plan, "CAST(NULL AS %s)", syntax->name),
                 type);
}

struct sql *value_any(struct plan *plan, enum type type)
{
    if (rng_percent(plan->rng, 4))
        return value_null(plan, type);
    if (type == TYPE_INT && rng_percent(plan->rng, 5))
        return typed(sql_printf(plan, "(-%u)", 1 + rng_below(plan->rng, 3)), type);
    return value_numbered(plan, type, rng_below(plan->rng, rng_percent(plan->rng, 70) ? 4 : 12));
}

static struct sql *edge(struct plan *plan, const struct column *column)
{
    return typed(sql_word(plan, pick_word(plan->rng, column->type->edges)), column->type->type);
}

struct sql *value_near(struct plan *plan, const struct column *column)
{
    if (column->edgy && !column->type->large && rng_percent(plan->rng, 10))
        return edge(plan, column);
    if (rng_percent(plan->rng, 5))
        return value_any(plan, column->type->type);
    return value_numbered(plan, column->type->type, rng_below(plan->rng, column->domain));
}

/* NULL if the parent row is gone, so the key holds. */
static struct sql *parent_id(struct plan *plan, const struct column *column, struct sql *id)
{
    struct sql *parent = sql_word(plan, column->parent->name);
    struct sql *lookup = SQL(plan, "(SELECT p.id FROM ~0 AS p WHERE p.id = ~1)", parent, id);
    return sql_simplest(lookup, "NULL");
}

struct sql *value_for(struct plan *plan, const struct column *column)
{
    if (!column->not_null && rng_percent(plan->rng, column->null_percent))
        return sql_word(plan, "NULL");
    if (column->edgy && rng_percent(plan->rng, column->type->large ? 30 : 15))
        return sql_simplest(edge(plan, column), "NULL");
    struct sql *literal = value_numbered(plan, column->type->type, rng_below(plan->rng, column->domain));
    return column->role == ROLE_FOREIGN ? parent_id(plan, column, literal) : literal;
}

struct sql *value_from(struct plan *plan, const struct column *column, struct sql *id)
{
    /* Primes, so that columns vary apart from each other. */
    static const unsigned strides[] = {1, 1, 7, 11, 13, 17};
    struct sql *stride = sql_printf(plan, "%u", RNG_PICK(plan->rng, strides));
    struct sql *number = SQL(plan, "(~0 * ~1 % ~2)", id, stride, sql_printf(plan, "%u", column->domain));
    struct sql *value = column->role == ROLE_FOREIGN
                            ? parent_id(plan, column, number)
                            : SQL(plan, plan->dialect->types[column->type->type].from_integer, number, id);
    struct sql *cases = sql_list(plan, " ");
    if (!column->not_null && column->null_percent)
        sql_append(plan, cases,
                   SQL(plan, "WHEN ~0 % 19 < ~1 THEN NULL", id, sql_printf(plan, "%u", column->null_percent / 5)));
    if (column->edgy && column->type->large)
        sql_append(plan, cases, SQL(plan, "WHEN ~0 % 97 = 1 THEN ~1", id, edge(plan, column)));
    return sql_simplest(cases->n_children ? SQL(plan, "CASE ~0 ELSE ~1 END", cases, value) : value, "NULL");
}

struct sql *value_fitted(struct plan *plan, const struct column *column, struct sql *expression)
{
    struct sql *fitted = column->type->fitting ? SQL(plan, column->type->fitting, expression) : expression;
    if (column->not_null)
        fitted = SQL(plan, "COALESCE(~0, ~1)", fitted, value_numbered(plan, column->type->type, 0));
    return fitted;
}
