/* The statements that make and fill a table. */
#include "agent/workload/query/query.h"
#include "agent/workload/schema/value.h"

/* Up to this many rows are written out, which gives edge values and lets the reducer drop rows one by one. */
enum { MOST_LITERAL_ROWS = 60 };

struct sql *table_name(struct plan *plan, const struct table *table)
{
    if (table->owned)
        plan_need(plan, table->name);
    return sql_word(plan, table->name);
}

struct sql *column_definition(struct plan *plan, const struct column *column)
{
    struct sql *type = sql_word(plan, column->type->name);
    struct sql *rule = NULL;
    if (column->generation) {
        rule = SQL(plan, " GENERATED ALWAYS AS (~0) ~1", column->generation, sql_word(plan, column->generated_kind));
        sql_feature(rule, FEATURE_GENERATED_COLUMNS);
    } else if (column->role == ROLE_IDENTITY) {
        rule = sql_feature(sql_word(plan, plan->dialect->identity), FEATURE_IDENTITY);
    } else if (column->default_value) {
        rule = SQL(plan, " DEFAULT ~0", column->default_value);
    }
    if (column->type->type == TYPE_INT && column->type != plan->dialect->column_types)
        sql_simplest(type, plan->dialect->column_types->name);
    struct sql *not_null = column->not_null && !column->generation ? sql_optional(sql_word(plan, " NOT NULL")) : NULL;
    return SQL(plan, "~0 ~1~2~3", sql_word(plan, column->name), type, not_null, rule ? sql_optional(rule) : NULL);
}

struct sql *key_columns(struct plan *plan, const struct key *key)
{
    struct sql *list = sql_list(plan, ", ");
    for (size_t i = 0; i < key->n_columns; i++)
        sql_append(plan, list, sql_word(plan, key->columns[i]->name));
    return list;
}

struct sql *table_tautology(struct plan *plan, const struct table *table)
{
    static const char *const forms[] = {"id >= 0 OR ~0", "~0 OR id > -1", "~0 IS NOT NULL OR id IS NOT NULL"};
    return SQL(plan, RNG_PICK(plan->rng, forms), row_expression(plan, table, TYPE_BOOL, false));
}

static struct sql *primary_key(struct plan *plan, const struct table *table)
{
    struct sql *order = NULL;
    if (table->descending)
        order = sql_feature(sql_optional(sql_word(plan, plan->dialect->descending_key)), FEATURE_DESCENDING_KEYS);
    return SQL(plan, "PRIMARY KEY (~0~1)", key_columns(plan, &table->primary), order);
}

static struct sql *table_elements(struct plan *plan, const struct table *table)
{
    struct sql *elements = sql_list(plan, ", ");
    for (size_t i = 0; i < table->n_columns; i++)
        sql_append_optional(plan, elements, column_definition(plan, &table->columns[i]))->object =
            table->columns[i].object;
    if (table->primary.n_columns)
        sql_append_optional(plan, elements, primary_key(plan, table));
    if (plan_uses(plan, FEATURE_CHECK_CONSTRAINTS, 35))
        sql_append_optional(plan, elements, SQL(plan, "CHECK (~0)", table_tautology(plan, table)))->feature =
            FEATURE_CHECK_CONSTRAINTS;
    const struct column *foreign = table_column_with(table, ROLE_FOREIGN);
    if (foreign) {
        struct sql *key = sql_printf(plan, "FOREIGN KEY (%s) REFERENCES %s (id) %s", foreign->name,
                                     foreign->parent->name, foreign->foreign_actions);
        sql_append_optional(plan, elements, key)->feature = FEATURE_FOREIGN_KEYS;
    }
    return elements;
}

void table_create(struct plan *plan, const struct table *table)
{
    size_t first = plan->script.n_operations;
    if (table->view)
        plan_statement(plan, SQL(plan, "CREATE VIEW ~0 AS ~1", sql_word(plan, table->name), table->view));
    else
        plan->dialect->create_table(plan, table, table_elements(plan, table));
    plan_makes(plan, plan->script.operations[first], table->name);
}

/* Appends `item` as the column's place in a list, which goes when the column does. */
static void append_for(struct plan *plan, struct sql *list, const struct column *column, struct sql *item)
{
    sql_append_optional(plan, list, item)->object = column->object;
}

struct sql *table_insert_columns(struct plan *plan, const struct table *table)
{
    struct sql *names = sql_list(plan, ", ");
    for (size_t i = 0; i < table->n_columns; i++)
        if (column_is_writable(&table->columns[i]))
            append_for(plan, names, &table->columns[i], sql_word(plan, table->columns[i].name));
    return SQL(plan, "(~0)", names);
}

static struct sql *row_value(struct plan *plan, const struct column *column, uint32_t id)
{
    switch (column->role) {
    case ROLE_ID:
        return sql_printf(plan, "%u", id);
    case ROLE_KEY_PART:
        return sql_printf(plan, "%u", id % KEY_PARTS);
    case ROLE_UNIQUE:
        return rng_percent(plan->rng, column->null_percent) ? sql_word(plan, "NULL") : sql_printf(plan, "%u", id);
    default:
        return column->default_value && rng_percent(plan->rng, 4) ? sql_word(plan, "DEFAULT") : value_for(plan, column);
    }
}

struct sql *table_row(struct plan *plan, const struct table *table, uint32_t id)
{
    struct sql *values = sql_list(plan, ", ");
    for (size_t i = 0; i < table->n_columns; i++)
        if (column_is_writable(&table->columns[i]))
            append_for(plan, values, &table->columns[i], row_value(plan, &table->columns[i], id));
    return values;
}

struct sql *table_row_from(struct plan *plan, const struct table *table, struct sql *id)
{
    struct sql *values = sql_list(plan, ", ");
    for (size_t i = 0; i < table->n_columns; i++) {
        const struct column *column = &table->columns[i];
        if (column->role == ROLE_ID || column->role == ROLE_UNIQUE)
            append_for(plan, values, column, id);
        else if (column->role == ROLE_KEY_PART)
            append_for(plan, values, column, SQL(plan, "~0 % ~1", id, sql_printf(plan, "%d", KEY_PARTS)));
        else if (column_is_writable(column))
            append_for(plan, values, column, value_from(plan, column, id));
    }
    return values;
}

struct sql *table_rows(struct plan *plan, const struct table *table, uint32_t first, uint32_t count)
{
    if (count > MOST_LITERAL_ROWS)
        return SQL(plan, "SELECT ~0 FROM ~1", table_row_from(plan, table, sql_word(plan, "n")),
                   plan->dialect->series(plan, first, count));
    struct sql *rows = sql_list(plan, ", ");
    for (uint32_t i = 0; i < count; i++)
        sql_append_optional(plan, rows, SQL(plan, "(~0)", table_row(plan, table, first + i)));
    return SQL(plan, "VALUES ~0", rows);
}

void table_load(struct plan *plan, const struct table *table)
{
    if (table->empty || table->view)
        return;
    struct sql *target = SQL(plan, "~0 ~1", table_name(plan, table), table_insert_columns(plan, table));
    /* Where other workers write too, one of them may be first with an id. */
    const char *insert = plan->running && !table->owned ? plan->dialect->insert_ignoring : "INSERT INTO ~0 ~1";
    plan_statement(plan, SQL(plan, insert, target, table_rows(plan, table, 0, table->rows)));
}
