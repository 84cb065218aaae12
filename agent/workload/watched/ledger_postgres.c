/* PostgreSQL's DDL for ledger tables. */
#include "agent/workload/postgres/postgres.h"
#include "agent/workload/watched/ledger_table.h"

static const char *const numbers[] = {"integer", "bigint", "numeric", "numeric(12, 0)", "text", "varchar(20)", NULL};
static const char *const shorts[] = {"text", "varchar(200)", "varchar(250)", "text COLLATE \"C\"", NULL};
static const char *const wides[] = {"text", "varchar", NULL};

static const char *primary_key(struct plan *plan)
{
    return plan_uses(plan, FEATURE_STORAGE_OPTIONS, 30) ? "PRIMARY KEY (k) WITH (fillfactor = 20)" : "PRIMARY KEY (k)";
}

static const char *table_options(struct plan *plan)
{
    static const char *const options[] = {" WITH (fillfactor = 30)", " WITH (toast_tuple_target = 128)",
                                          " WITH (autovacuum_vacuum_threshold = 0, autovacuum_freeze_min_age = 0)"};
    return plan_uses(plan, FEATURE_STORAGE_OPTIONS, 70) ? RNG_PICK(plan->rng, options) : "";
}

static const char *no_position(struct plan *plan, const struct ledger_column *neighbour)
{
    (void)plan;
    (void)neighbour;
    return "";
}

static const char *retype(struct plan *plan, const struct ledger_column *column, const char *position)
{
    (void)position;
    const char *fallback = column->fallback ? arena_printf(plan->arena, "'%u'", column->fallback) : "NULL";
    return arena_printf(plan->arena,
                        "ALTER COLUMN %1$s DROP DEFAULT, ALTER COLUMN %1$s TYPE %2$s USING %1$s::%2$s,"
                        " ALTER COLUMN %1$s SET DEFAULT %3$s",
                        column->name, column->type, fallback);
}

static const char *no_algorithm(struct plan *plan, const struct alteration *alteration)
{
    (void)plan;
    (void)alteration;
    return "";
}

/* Its values repeat themselves, so they would be compressed to fit the row. */
static void widen(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column)
{
    if (rng_percent(plan->rng, 75))
        ledger_keeps(plan,
                     plan_sql(plan, "ALTER TABLE %s ALTER COLUMN %s SET STORAGE EXTERNAL", table->name, column->name),
                     table, column);
}

static const char *concurrently(struct plan *plan, const struct ledger_table *table)
{
    return !table->n_partitions && !plan->in_transaction && plan_uses(plan, FEATURE_CONCURRENT_INDEX, 20)
               ? " CONCURRENTLY"
               : "";
}

static Operation *create_index(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column)
{
    static const char *const forms[] = {"(%s)", "(%s DESC)", "(%s) INCLUDE (k)", "(%s, k)", "USING hash (%s)"};
    const char *how = concurrently(plan, table);
    return plan_sql(plan, "CREATE INDEX%s %s_i%u ON %s %s", how, table->name, column->index, table->name,
                    arena_printf(plan->arena, RNG_PICK(plan->rng, forms), column->name));
}

static Operation *drop_index(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column)
{
    return plan_sql(plan, "DROP INDEX%s IF EXISTS %s_i%u", concurrently(plan, table), table->name, column->index);
}

static void maintain(struct plan *plan, const struct ledger_table *table)
{
    static const char *const rewrites[] = {
        "VACUUM FULL %s", "CLUSTER %1$s USING %1$s_pkey",
        "DO $$BEGIN ALTER TABLE %1$s SET UNLOGGED; ALTER TABLE %1$s SET LOGGED; END$$"};
    const char *target = table->name;
    if (table->n_partitions)
        target = arena_printf(plan->arena, "%s_p%u", table->name, rng_below(plan->rng, table->n_partitions));
    /* The first change to a page after a checkpoint is logged in another way. */
    if (rng_percent(plan->rng, plan->running ? 5 : 50))
        plan_sql(plan, "CHECKPOINT");
    Operation *operation;
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 35))
        operation = plan_sql(plan, RNG_PICK(plan->rng, rewrites), target);
    else if (plan_uses(plan, FEATURE_CONCURRENT_INDEX, 10))
        operation = plan_sql(plan, "REINDEX TABLE CONCURRENTLY %s", target);
    else if (rng_percent(plan->rng, 25))
        operation = plan_sql(plan, rng_percent(plan->rng, 50) ? "ANALYZE %s" : "REINDEX TABLE %s", target);
    else
        operation = plan_statement(plan, postgres_vacuum(plan, sql_word(plan, target)));
    ledger_keeps(plan, operation, table, NULL);
}

const struct ledger_ddl postgres_ledger_ddl = {
    .types = {numbers, numbers, shorts, wides},
    .primary_key = primary_key,
    .table_options = table_options,
    .position = no_position,
    .retype = retype,
    .algorithm = no_algorithm,
    .widen = widen,
    .create_index = create_index,
    .drop_index = drop_index,
    .maintain = maintain,
    .transactional = true,
};
