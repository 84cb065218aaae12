/* PostgreSQL's DDL for tables and triggers. */
#include "agent/workload/postgres/postgres.h"

static const char *const storage_parameters[] = {
    "fillfactor = 10",
    "fillfactor = 50",
    "parallel_workers = 2",
    "toast_tuple_target = 128",
    "autovacuum_enabled = false",
    "vacuum_truncate = false",
    "autovacuum_vacuum_threshold = 0, autovacuum_freeze_min_age = 0",
};

static void prelude(struct plan *plan)
{
    /* The second gives back a copy, which the server must then take in place of its own row. */
    static const char *const functions[][2] = {{"pass_row", ""}, {"copy_row", " NEW.id := NEW.id;"}};
    for (size_t i = 0; i < G_N_ELEMENTS(functions) && plan_has(plan, FEATURE_TRIGGERS); i++)
        plan_sql(plan,
                 "CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS "
                 "$$BEGIN IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;%s RETURN NEW; END$$",
                 functions[i][0], functions[i][1]);
    plan_sql(
        plan,
        "DO $$BEGIN IF to_regtype('whole_number') IS NULL THEN CREATE DOMAIN whole_number AS integer; END IF; END$$");
    postgres_create_extensions(plan);
    postgres_create_functions(plan);
}

struct sql *postgres_storage(struct plan *plan)
{
    const Shape *shape = plan->shape;
    struct sql *method = NULL, *parameters = NULL;
    if (shape->n_engines)
        method = sql_optional(sql_printf(plan, " USING %s", shape->engines[rng_below(plan->rng, shape->n_engines)]));
    if (plan_uses(plan, FEATURE_STORAGE_OPTIONS, 50))
        parameters = postgres_clause(sql_printf(plan, " WITH (%s)", RNG_PICK(plan->rng, storage_parameters)),
                                     FEATURE_STORAGE_OPTIONS);
    return SQL(plan, "~0~1", method, parameters);
}

static void create_table(struct plan *plan, const struct table *table, struct sql *elements)
{
    struct sql *kind = NULL;
    if (table->temporary)
        kind = postgres_clause(sql_word(plan, "TEMPORARY "), FEATURE_TEMPORARY_TABLES);
    else if (table->unlogged)
        kind = postgres_clause(sql_word(plan, "UNLOGGED "), FEATURE_UNLOGGED_TABLES);
    struct sql *tail = table->partitioning ? postgres_clause(sql_word(plan, table->partitioning), FEATURE_PARTITIONS)
                                           : postgres_storage(plan);
    plan_statement(plan, SQL(plan, "CREATE ~0TABLE ~1 (~2)~3", kind, sql_word(plan, table->name), elements, tail));
    postgres_create_partitions(plan, table);
    for (size_t i = 0; i < table->n_indexes; i++)
        plan->dialect->create_index(plan, table, &table->indexes[i], false);
}

/* Every trigger lets its row through as it is. */
static Operation *create_trigger(struct plan *plan, const struct table *table, const char *name)
{
    static const char *const events[] = {"UPDATE", "UPDATE", "INSERT", "DELETE", "INSERT OR UPDATE OR DELETE"};
    static const char *const transitions[] = {"UPDATE ON ~0 REFERENCING OLD TABLE AS was NEW TABLE AS now",
                                              "INSERT ON ~0 REFERENCING NEW TABLE AS now",
                                              "DELETE ON ~0 REFERENCING OLD TABLE AS was"};
    struct sql *target = table_name(plan, table), *firing;
    const char *function = "pass_row";
    bool deferred = rng_percent(plan->rng, 8);
    if (deferred) {
        firing = SQL(plan, "AFTER ~0 ON ~1 INITIALLY DEFERRED FOR EACH ROW",
                     sql_word(plan, RNG_PICK(plan->rng, events)), target);
    } else if (rng_percent(plan->rng, 20)) {
        firing = SQL(plan, "AFTER ~0 FOR EACH STATEMENT", SQL(plan, RNG_PICK(plan->rng, transitions), target));
    } else {
        bool before = (!table->partitioning || postgres_since(plan, 13)) && rng_percent(plan->rng, 65);
        const char *event = RNG_PICK(plan->rng, events);
        struct sql *condition = NULL;
        if (g_str_equal(event, "UPDATE") && rng_percent(plan->rng, 30))
            condition = sql_optional(sql_word(plan, " WHEN (OLD.id % 2 = 0 OR NEW.id <> OLD.id)"));
        if (before && rng_percent(plan->rng, 50))
            function = "copy_row";
        struct sql *when = sql_printf(plan, "%s %s", before ? "BEFORE" : "AFTER", event);
        firing = SQL(plan, "~0 ON ~1 FOR EACH ROW~2", when, target, condition);
    }
    struct sql *head = sql_printf(plan, "CREATE %sTRIGGER %s", deferred ? "CONSTRAINT " : "", name);
    struct sql *create = SQL(plan, "~0 ~1 EXECUTE FUNCTION ~2()", head, firing, sql_word(plan, function));
    Operation *operation = plan_statement(plan, sql_feature(create, FEATURE_TRIGGERS));
    plan_makes(plan, operation, name);
    return operation;
}

static Operation *drop_trigger(struct plan *plan, const struct table *table, const char *name)
{
    Operation *operation =
        plan_statement(plan, SQL(plan, "DROP TRIGGER ~0 ON ~1", sql_word(plan, name), table_name(plan, table)));
    plan_drops(plan, operation, name);
    return operation;
}

static struct sql *no_position(struct plan *plan, const struct table *table)
{
    (void)plan;
    (void)table;
    return NULL;
}

static struct sql *change_column(struct plan *plan, const struct table *table, const char *name,
                                 const struct column_type *type)
{
    (void)table;
    struct sql *copy = NULL;
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 40))
        copy = postgres_clause(sql_printf(plan, " USING CASE WHEN id >= 0 THEN %s END", name), FEATURE_TABLE_REWRITES);
    return SQL(plan, "ALTER COLUMN ~0 TYPE ~1~2", sql_word(plan, name), sql_word(plan, type->name), copy);
}

static bool holds_data(const struct column *column)
{
    return column->role == ROLE_DATA;
}

static bool can_be_toasted(const struct column *column)
{
    enum type type = column->type->type;
    return holds_data(column) && (type == TYPE_TEXT || type == TYPE_BINARY || type == TYPE_JSON || type == TYPE_ARRAY);
}

static struct sql *keep_shape(struct plan *plan, const struct table *table)
{
    static const char *const storages[] = {"EXTERNAL", "EXTENDED", "MAIN"};
    static const char *const estimates[] = {"STATISTICS 0", "STATISTICS 2", "STATISTICS -1", "(n_distinct = -1)",
                                            "(n_distinct = 1)"};
    const struct column *wide = table_pick_column(plan, table, can_be_toasted);
    if (wide && plan_uses(plan, FEATURE_STORAGE_OPTIONS, 40)) {
        if (postgres_can(plan, "lz4") && rng_percent(plan->rng, 40))
            return sql_printf(plan, "ALTER COLUMN %s SET COMPRESSION lz4", wide->name);
        return sql_printf(plan, "ALTER COLUMN %s SET STORAGE %s", wide->name, RNG_PICK(plan->rng, storages));
    }
    if (!table->partitioning && plan_uses(plan, FEATURE_STORAGE_OPTIONS, 50))
        return sql_printf(plan, "SET (%s)", RNG_PICK(plan->rng, storage_parameters));
    const struct column *column = table_pick_column(plan, table, holds_data);
    if (column && plan_uses(plan, FEATURE_STATISTICS, 70))
        return sql_printf(plan, "ALTER COLUMN %s SET %s", column->name, RNG_PICK(plan->rng, estimates));
    return sql_word(plan, "ALTER COLUMN id SET NOT NULL");
}

static Operation *alter_table(struct plan *plan, const struct table *table, struct sql *clauses, bool copies)
{
    Operation *operation = plan_statement(plan, SQL(plan, "ALTER TABLE ~0 ~1", table_name(plan, table), clauses));
    operation->disturbs = copies;
    return operation;
}

void postgres_add_tables(struct dialect *dialect)
{
    dialect->prelude = prelude;
    dialect->create_table = create_table;
    dialect->create_trigger = create_trigger;
    dialect->drop_trigger = drop_trigger;
    dialect->column_position = no_position;
    dialect->change_column = change_column;
    dialect->keep_shape = keep_shape;
    dialect->alter_table = alter_table;
}
