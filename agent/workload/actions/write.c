#include "agent/workload/actions/write.h"

#include "agent/workload/actions/compare.h"
#include "agent/workload/schema/value.h"

enum { MOST_UPDATED = 8, MOST_DELETED = 3, MOST_UPSERTED = 4, MOST_IN_BULK = 20, MOST_IN_RARE_BULK = 400 };
enum { MOST_COPIED = 3000 };

/* What is deleted before it is inserted keeps a table bounded, with a key or without. */
static void make_room(struct plan *plan, const struct table *table, struct ids ids)
{
    plan_statement(plan, SQL(plan, "DELETE FROM ~0 WHERE ~1", table_name(plan, table), ids_condition(plan, "id", ids)));
}

static struct sql *insertion(struct target *target, const char *format, struct ids ids)
{
    struct plan *plan = target->plan;
    struct sql *columns = SQL(plan, "~0 ~1", target->name, table_insert_columns(plan, target->table));
    return SQL(plan, format, columns, table_rows(plan, target->table, ids.first, ids.count));
}

static bool insert_into(struct plan *plan, const struct table *table, uint32_t most)
{
    if (!table)
        return false;
    struct ids ids = ids_draw(plan, table, most);
    make_room(plan, table, ids);
    struct target target = target_new(plan, table);
    bool ignoring = rng_percent(plan->rng, ids.count > 1 ? 70 : 15);
    struct sql *insert = insertion(&target, ignoring ? plan->dialect->insert_ignoring : "INSERT INTO ~0 ~1", ids);
    plan_statement(plan, SQL(plan, "~0~1", insert, target_returning(&target)));
    return true;
}

bool write_insert(struct plan *plan)
{
    return insert_into(plan, target_pick(plan, NULL), 1);
}

bool write_bulk_insert(struct plan *plan)
{
    uint32_t most = rng_percent(plan->rng, 3) ? MOST_IN_RARE_BULK : MOST_IN_BULK;
    return insert_into(plan, target_pick(plan, NULL), most);
}

static const char *copied_value(struct plan *plan, const struct column *column, const char *id, uint32_t key_part)
{
    if (column->role == ROLE_FOREIGN || (!column->not_null && rng_percent(plan->rng, column->null_percent)))
        return "NULL";
    if (column->role == ROLE_DATA)
        return value_text(plan, column->type->type, rng_below(plan->rng, column->domain));
    return column->role == ROLE_KEY_PART ? value_text(plan, TYPE_INT, key_part) : id;
}

static struct sql *copied_row(struct plan *plan, const struct table *table, const char *id, uint32_t key_part)
{
    struct sql *cells = sql_list(plan, "|");
    for (const struct column *column = table->columns; column < table->columns + table->n_columns; column++)
        if (column_is_writable(column))
            sql_append_optional(plan, cells, sql_word(plan, copied_value(plan, column, id, key_part)))->object =
                column->object;
    return cells;
}

/* The rows come from a shell command, so that a log keeps to one statement a line. */
bool write_copy(struct plan *plan)
{
    const struct table *table = plan_has(plan, FEATURE_COPY) ? target_pick(plan, NULL) : NULL;
    if (!table)
        return false;
    struct ids ids = ids_draw(plan, table, MOST_IN_BULK);
    struct sql *command = sql_list(plan, " && ");
    if (table->rows > 100 && !table->referenced && rng_percent(plan->rng, 25)) {
        ids = (struct ids){0, MIN(table->rows, MOST_COPIED)};
        command =
            SQL(plan, "seq 0 ~0 | sed 's/.*/~1/'", sql_count(plan, ids.count - 1), copied_row(plan, table, "&", 0));
    } else {
        for (uint32_t id = ids.first; id < ids.first + ids.count; id++) {
            struct sql *row = copied_row(plan, table, value_text(plan, TYPE_INT, id), id % KEY_PARTS);
            sql_append_optional(plan, command, SQL(plan, "echo '~0'", row));
        }
    }
    make_room(plan, table, ids);
    struct sql *copy = SQL(plan, "COPY ~0 ~1 FROM PROGRAM ~2 (DELIMITER '|', NULL 'NULL')", table_name(plan, table),
                           table_insert_columns(plan, table), sql_quoted(plan, command));
    plan_statement(plan, sql_feature(copy, FEATURE_COPY));
    return true;
}

static bool takes_upserts(const struct table *table)
{
    return table->primary.n_columns && table_is_assignable(table);
}

static struct ids upserted_ids(struct plan *plan, const struct table *table)
{
    return ids_draw(plan, table, rng_percent(plan->rng, 70) ? 1 : MOST_UPSERTED);
}

static void add_proposed_row(struct target *target)
{
    struct plan *plan = target->plan;
    for (size_t i = 0, count = target->scope.n_values; i < count; i++) {
        struct value value = target->scope.values[i];
        value.expression = SQL(plan, plan->dialect->proposed, sql_word(plan, value.name));
        ARENA_PUSH(plan->arena, &target->scope, values, value);
    }
}

bool write_upsert(struct plan *plan)
{
    const struct table *table = plan_has(plan, FEATURE_UPSERT) ? target_pick(plan, takes_upserts) : NULL;
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *insert = insertion(&target, "INSERT INTO ~0 ~1", upserted_ids(plan, table));
    target.scope.subqueries &= plan->dialect->reads_target;
    add_proposed_row(&target);
    struct sql *assignments = target_assignments(&target, ASSIGN_PROPOSED);
    struct sql *condition =
        rng_percent(plan->rng, 15) ? predicate_draw(&target.query, &target.scope, 1) : sql_word(plan, "TRUE");
    struct sql *upsert =
        SQL(plan, plan->dialect->upsert, insert, key_columns(plan, &table->primary), assignments, condition);
    plan_statement(plan, SQL(plan, "~0~1", sql_feature(upsert, FEATURE_UPSERT), target_returning(&target)));
    return true;
}

bool write_replace(struct plan *plan)
{
    bool can = plan->dialect->replace && plan_has(plan, FEATURE_UPSERT);
    const struct table *table = can ? target_pick(plan, takes_upserts) : NULL;
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *replace = insertion(&target, plan->dialect->replace, upserted_ids(plan, table));
    plan_statement(plan, SQL(plan, "~0~1", sql_feature(replace, FEATURE_UPSERT), target_returning(&target)));
    return true;
}

static struct sql *updating(struct target *target, struct sql *condition)
{
    return SQL(target->plan, "UPDATE ~0 SET ~1 WHERE ~2", target->name, target_assignments(target, ASSIGN_PLAIN),
               condition);
}

static bool update(struct plan *plan, const struct table *table)
{
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *statement = updating(&target, target_condition(&target, MOST_UPDATED));
    plan_statement(plan, SQL(plan, "~0~1", statement, target_update_returning(&target)));
    return true;
}

bool write_update(struct plan *plan)
{
    return update(plan, target_pick(plan, table_is_assignable));
}

static bool delete_from(struct plan *plan, const struct table *table)
{
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *condition = target_condition(&target, MOST_DELETED);
    plan_statement(plan, SQL(plan, "DELETE FROM ~0 WHERE ~1~2", target.name, condition, target_returning(&target)));
    return true;
}

bool write_delete(struct plan *plan)
{
    return delete_from(plan, target_pick(plan, NULL));
}

void write_any(struct plan *plan, const struct table *table)
{
    if (table_is_assignable(table) && rng_percent(plan->rng, 55))
        update(plan, table);
    else if (rng_percent(plan->rng, 70))
        insert_into(plan, table, MOST_UPSERTED);
    else
        delete_from(plan, table);
}

/* A table to write, where there is also one to join it with. */
static const struct table *pick_joinable(struct plan *plan, bool (*accept)(const struct table *))
{
    const struct table *table = plan_has(plan, FEATURE_DML_JOINS) ? target_pick(plan, accept) : NULL;
    return table && schema_pick(plan, (struct table_filter){.stored = true, .except = table}) ? table : NULL;
}

/* Returns the condition. */
static struct sql *join(struct target *target, uint32_t most, struct sql **from)
{
    struct plan *plan = target->plan;
    struct sql *among = target_among(target, ids_draw(plan, target->table, most));
    size_t first_right = target->scope.n_values;
    *from = from_draw(&target->query, &target->scope, rng_percent(plan->rng, 70) ? 1 : 2).sql;
    struct sql *matching = join_condition_draw(&target->query, &target->scope, first_right);
    if (rng_percent(plan->rng, 50)) /* most conditions alone find no match */
        matching = SQL(plan, "(~0 OR ~1.id % 3 > 0)", matching, target->name);
    return SQL(plan, "~0~1", among, sql_optional(SQL(plan, " AND ~0", matching)));
}

static bool plan_joined(struct target *target, struct sql *statement)
{
    struct plan *plan = target->plan;
    plan_statement(plan, SQL(plan, "~0~1", sql_feature(statement, FEATURE_DML_JOINS), target_update_returning(target)));
    return true;
}

bool write_update_join(struct plan *plan)
{
    const struct table *table = pick_joinable(plan, table_is_assignable);
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *from, *condition = join(&target, MOST_UPDATED, &from);
    struct sql *assignments = target_assignments(&target, ASSIGN_JOINED);
    return plan_joined(&target, SQL(plan, plan->dialect->update_join, target.name, assignments, from, condition));
}

bool write_delete_join(struct plan *plan)
{
    const struct table *table = pick_joinable(plan, NULL);
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *from, *condition = join(&target, MOST_DELETED, &from);
    return plan_joined(&target, SQL(plan, plan->dialect->delete_join, target.name, from, condition));
}

static bool moves_row(const struct column *column)
{
    return column->role == ROLE_ID || column->role == ROLE_KEY_PART ||
           (column->role == ROLE_DATA && column->partitions);
}

static struct sql *key_assignment(struct plan *plan, const struct table *table, const struct column *column)
{
    if (column->role == ROLE_KEY_PART)
        return sql_printf(plan, "k = (k + 1) %% %d", KEY_PARTS);
    if (column->role == ROLE_DATA)
        return SQL(plan, "~0 = ~1", sql_word(plan, column->name), value_for(plan, column));
    struct ids place = ids_draw(plan, table, 1);
    make_room(plan, table, place);
    const struct column *unique = table_column_with(table, ROLE_UNIQUE);
    struct sql *follower = unique ? sql_optional(sql_printf(plan, ", %s = %u", unique->name, place.first)) : NULL;
    return SQL(plan, "~0~1", sql_printf(plan, "id = %u", place.first), follower);
}

bool write_update_key(struct plan *plan)
{
    const struct table *table = plan_has(plan, FEATURE_KEY_UPDATES) ? target_pick(plan, NULL) : NULL;
    if (!table)
        return false;
    const struct column *column = table_pick_column(plan, table, moves_row);
    struct sql *assignment = key_assignment(plan, table, column);
    struct target target = target_new(plan, table);
    struct sql *among = target_among(&target, ids_draw(plan, table, column->role == ROLE_ID ? 1 : MOST_UPSERTED));
    struct sql *statement =
        SQL(plan, "UPDATE ~0 SET ~1 WHERE ~2~3", target.name, assignment, among, target_update_returning(&target));
    plan_statement(plan, sql_feature(statement, FEATURE_KEY_UPDATES));
    return true;
}

static struct sql *reinsertion(struct target *target)
{
    struct plan *plan = target->plan;
    struct sql *columns = table_insert_columns(plan, target->table), *bare = columns->children[0];
    return SQL(plan, "WITH moved AS (DELETE FROM ~0 WHERE ~1 RETURNING ~2) INSERT INTO ~0 ~3 SELECT ~2 FROM moved",
               target->name, target_condition(target, MOST_UPDATED), bare, columns);
}

static struct sql *chained_update(struct target *target)
{
    struct plan *plan = target->plan;
    struct sql *first = updating(target, target_condition(target, MOST_UPDATED));
    const struct table *other = target_pick(plan, table_is_assignable);
    struct sql *second;
    if (other && other != target->table) {
        struct target next = target_new(plan, other);
        next.scope.loops = MOST_UPDATED;
        second = updating(&next, sql_printf(plan, "%s.id IN (SELECT id FROM changed)", other->name));
    } else {
        second = SQL(plan, "SELECT count(*) FROM changed LEFT JOIN ~0 USING (id)", target->name);
    }
    return SQL(plan, "WITH changed AS (~0 RETURNING id) ~1", first, second);
}

bool write_cte(struct plan *plan)
{
    bool can = plan->dialect->writable_ctes && plan_has(plan, FEATURE_CTE);
    const struct table *table = can ? target_pick(plan, table_is_assignable) : NULL;
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    struct sql *statement = rng_percent(plan->rng, 50) ? reinsertion(&target) : chained_update(&target);
    plan_statement(plan, sql_feature(statement, FEATURE_CTE));
    return true;
}

static bool is_small(const struct table *table)
{
    return table->rows <= SMALL_TABLE_ROWS && table_is_assignable(table);
}

static bool is_private(const struct table *table)
{
    return table->owned && is_small(table);
}

/* Where a write sees newer rows than a read, only a table that nobody else writes gives both the same. */
bool compare_write(struct plan *plan)
{
    bool from_snapshot = plan->dialect->writes_from_snapshot;
    const struct table *table = target_pick(plan, from_snapshot ? is_small : is_private);
    if (!table)
        return false;
    struct target target = target_new(plan, table);
    target.scope.subqueries = from_snapshot;
    struct sql *among = NULL;
    if (table->owned)
        target.scope.loops = table->rows;
    else
        among = sql_optional(SQL(plan, "~0 AND ", target_among(&target, ids_draw(plan, table, MOST_IN_BULK))));
    struct sql *condition = SQL(plan, "~0~1", among, predicate_draw(&target.query, &target.scope, 3));
    struct sql *count = SQL(plan, "SELECT count(*) FROM ~0 WHERE ~1", target.name, condition);
    struct sql *write = rng_percent(plan->rng, 60) ? updating(&target, condition)
                                                   : SQL(plan, "DELETE FROM ~0 WHERE ~1", target.name, condition);
    Comparison *comparison = plan_comparison(plan);
    comparison->writes = true;
    comparison_add(plan, comparison, "", sql_print(plan, count, REWRITE_NONE));
    comparison_add(plan, comparison, "write", sql_print(plan, write, REWRITE_NONE))->touched = true;
    return true;
}
