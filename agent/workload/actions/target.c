#include "agent/workload/actions/target.h"

#include "agent/workload/schema/value.h"

enum { TABLE_DRAWS = 6, HOT_PERCENT = 20 };
/* Workers that all write a table this small mostly wait for each other. */
enum { CROWDED_ROWS = 20 };

const struct table *target_pick(struct plan *plan, bool (*accept)(const struct table *))
{
    const struct table *taken = NULL;
    for (int draw = 0; draw < TABLE_DRAWS; draw++) {
        const struct table *table = schema_pick(plan, (struct table_filter){.written = true});
        if (!table || (accept && !accept(table)))
            continue;
        taken = table;
        if (table->owned || table->rows > CROWDED_ROWS || rng_percent(plan->rng, 30))
            break;
    }
    return taken;
}

struct target target_new(struct plan *plan, const struct table *table)
{
    struct target target = {plan, table, table_name(plan, table), query_new(plan, EFFORT_LIGHT)};
    if (!plan->dialect->reads_target) {
        target.query.filter.except = table;
        target.query.filter.stored = true; /* a view may read it too */
    }
    target.scope = scope_new(&target.query, NULL);
    /* Some servers lock every row that a write's subquery reads. */
    target.scope.subqueries = !table->temporary && rng_percent(plan->rng, 30) &&
                              (plan->dialect->reads_target || schema_pick(plan, target.query.filter));
    scope_add_table(&target.query, &target.scope, table, table->name);
    return target;
}

struct ids ids_draw(struct plan *plan, const struct table *table, uint32_t most)
{
    /* A foreign key may forbid a change to the id 0. */
    uint32_t lowest = table->referenced && table->rows > 1 && rng_percent(plan->rng, 90);
    uint32_t span = table->rows - lowest;
    uint32_t count = 1 + rng_below(plan->rng, CLAMP(span / 3, 1, most));
    uint32_t starts = span - count + 1;
    if (rng_percent(plan->rng, HOT_PERCENT))
        starts = MIN(starts, HOT_ROWS);
    return (struct ids){lowest + rng_below(plan->rng, starts), count};
}

struct sql *ids_condition(struct plan *plan, const char *column, struct ids ids)
{
    if (ids.count == 1)
        return sql_printf(plan, "%s = %u", column, ids.first);
    if (ids.count == 2)
        return sql_printf(plan, "%s IN (%u, %u)", column, ids.first, ids.first + 1);
    return sql_printf(plan, "%s BETWEEN %u AND %u", column, ids.first, ids.first + ids.count - 1);
}

struct sql *target_among(struct target *target, struct ids ids)
{
    target->scope.loops *= ids.count;
    return ids_condition(target->plan, arena_printf(target->plan->arena, "%s.id", target->table->name), ids);
}

struct sql *target_condition(struct target *target, uint32_t most)
{
    struct plan *plan = target->plan;
    if (rng_percent(plan->rng, 60))
        return target_among(target, ids_draw(plan, target->table, 1));
    if (target->table->rows <= 4 * most && rng_percent(plan->rng, 15)) {
        target->scope.loops *= target->table->rows;
        return predicate_draw(&target->query, &target->scope, 2);
    }
    struct sql *among = target_among(target, ids_draw(plan, target->table, most));
    if (rng_percent(plan->rng, 50))
        return among;
    struct sql *predicate = predicate_draw(&target->query, &target->scope, 2);
    return SQL(plan, "~0~1", among, sql_optional(SQL(plan, " AND ~0", predicate)));
}

bool column_is_assignable(const struct column *column)
{
    return (column->role == ROLE_DATA || column->role == ROLE_FOREIGN || column->role == ROLE_UNIQUE) &&
           !column->partitions;
}

bool table_is_assignable(const struct table *table)
{
    for (size_t i = 0; i < table->n_columns; i++)
        if (column_is_assignable(&table->columns[i]))
            return true;
    return false;
}

struct sql *target_value(struct target *target, const struct column *column)
{
    struct plan *plan = target->plan;
    if (column->role == ROLE_UNIQUE)
        return rng_percent(plan->rng, 30) ? sql_word(plan, "NULL") : sql_printf(plan, "%s.id", target->table->name);
    if (column->role == ROLE_FOREIGN || column->type->large || rng_percent(plan->rng, 60))
        return value_for(plan, column);
    unsigned depth = 1 + rng_below(plan->rng, 2);
    return value_fitted(plan, column, expression_draw(&target->query, &target->scope, column->type->type, depth));
}

/* A SELECT would take a bare NULL for text. */
static struct sql *typed_for(struct plan *plan, const struct column *column, struct sql *value)
{
    return SQL(plan, "COALESCE(~0, ~1)", value, value_null(plan, column->type->type));
}

struct sql *target_assignments(struct target *target, enum assigning assigning)
{
    struct plan *plan = target->plan;
    struct sql *list = sql_list(plan, ", "), *values = sql_list(plan, ", ");
    bool as_row = plan->dialect->assigns_rows && plan_uses(plan, FEATURE_ROW_ASSIGNMENTS, 12);
    bool assigned[MOST_COLUMNS] = {0};
    for (uint32_t left = 1 + rng_below(plan->rng, 3); left > 0; left--) {
        const struct column *column = table_pick_column(plan, target->table, column_is_assignable);
        if (assigned[column - target->table->columns])
            continue;
        assigned[column - target->table->columns] = true;
        struct sql *name = sql_word(plan, column->name);
        struct sql *value = assigning == ASSIGN_PROPOSED && rng_percent(plan->rng, 60)
                                ? SQL(plan, plan->dialect->proposed, name)
                                : target_value(target, column);
        if (assigning == ASSIGN_JOINED)
            name = SQL(plan, plan->dialect->assigned, target->name, name);
        if (as_row)
            sql_append_optional(plan, values, typed_for(plan, column, value))->id =
                sql_append_optional(plan, list, name)->id;
        else
            sql_append_optional(plan, list, SQL(plan, "~0 = ~1", name, value));
    }
    return as_row ? sql_feature(SQL(plan, "(~0) = (SELECT ~1)", list, values), FEATURE_ROW_ASSIGNMENTS) : list;
}

struct sql *target_returning(struct target *target)
{
    struct plan *plan = target->plan;
    if (!plan_uses(plan, FEATURE_RETURNING, 20))
        return NULL;
    struct scope scope = scope_new(&target->query, NULL);
    scope.subqueries = false;
    scope_add_table(&target->query, &scope, target->table, target->table->name);
    if (plan->dialect->returns_old_and_new && rng_percent(plan->rng, 50)) {
        scope_add_table(&target->query, &scope, target->table, "old");
        scope_add_table(&target->query, &scope, target->table, "new");
    }
    struct sql *items = sql_list(plan, ", ");
    for (uint32_t left = 1 + rng_below(plan->rng, 3); left > 0; left--) {
        enum type type = table_pick_column(plan, target->table, NULL)->type->type;
        sql_append_optional(plan, items, expression_draw(&target->query, &scope, type, rng_below(plan->rng, 2)));
    }
    return sql_feature(sql_optional(SQL(plan, " RETURNING ~0", items)), FEATURE_RETURNING);
}

struct sql *target_update_returning(struct target *target)
{
    return target->plan->dialect->returns_from_update ? target_returning(target) : NULL;
}
