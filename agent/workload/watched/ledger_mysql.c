/* MySQL's and MariaDB's DDL for ledger tables. */
#include "agent/workload/watched/ledger_table.h"

static const char *const numbers[] = {"int",    "int unsigned",   "mediumint",   "bigint",
                                      "double", "decimal(12, 0)", "varchar(20)", NULL};
static const char *const shorts[] = {"varchar(180)", "varchar(200) CHARACTER SET latin1", "varbinary(250)",
                                     "char(200) CHARACTER SET latin1", NULL};
static const char *const wides[] = {"text", "mediumtext", "blob", "longblob", NULL};
static const char *const row_formats[] = {"ROW_FORMAT=DYNAMIC", "ROW_FORMAT=COMPACT", "ROW_FORMAT=REDUNDANT"};

static const char *primary_key(struct plan *plan)
{
    return plan_uses(plan, FEATURE_DESCENDING_KEYS, 25) ? "PRIMARY KEY (k DESC)" : "PRIMARY KEY (k)";
}

static const char *table_options(struct plan *plan)
{
    const char *options = " ENGINE=InnoDB";
    if (plan_uses(plan, FEATURE_STORAGE_OPTIONS, 70))
        options = arena_printf(plan->arena, "%s %s", options,
                               rng_percent(plan->rng, 20) ? "ROW_FORMAT=COMPRESSED" : RNG_PICK(plan->rng, row_formats));
    if (encryption_clause(plan, true) && rng_percent(plan->rng, 70))
        options = arena_printf(plan->arena, "%s %s", options, encryption_clause(plan, true));
    return options;
}

static const char *position(struct plan *plan, const struct ledger_column *neighbour)
{
    static const char *const places[] = {"", "", " FIRST", " AFTER k"};
    return neighbour ? arena_printf(plan->arena, " AFTER %s", neighbour->name) : RNG_PICK(plan->rng, places);
}

static const char *retype(struct plan *plan, const struct ledger_column *column, const char *place)
{
    return arena_printf(plan->arena, "MODIFY COLUMN %s%s", ledger_definition(plan, column), place);
}

/* With no clause the server takes the cheapest, which is INSTANT wherever that is possible. */
static const char *algorithm(struct plan *plan, const struct alteration *alteration)
{
    static const char *const copying[] = {", ALGORITHM=COPY", ", ALGORITHM=COPY, LOCK=SHARED"};
    static const char *const any[] = {", ALGORITHM=COPY", ", ALGORITHM=INPLACE", ", ALGORITHM=INPLACE, LOCK=NONE"};
    if (!plan_uses(plan, FEATURE_TABLE_REWRITES, 25))
        return "";
    return alteration->copies ? RNG_PICK(plan->rng, copying) : RNG_PICK(plan->rng, any);
}

static Operation *create_index(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column)
{
    const char *prefix = column->holds == HOLDS_SHORT && rng_percent(plan->rng, 40) ? "(12)" : "";
    const char *order = plan_uses(plan, FEATURE_DESCENDING_KEYS, 30) ? " DESC" : "";
    return plan_sql(plan, "ALTER TABLE %s ADD INDEX i%u (%s%s%s)%s", table->name, column->index, column->name, prefix,
                    order, algorithm(plan, &(struct alteration){0}));
}

static Operation *drop_index(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column)
{
    Operation *drop = plan_sql(plan, "ALTER TABLE %s DROP INDEX i%u", table->name, column->index);
    plan_allows(plan, drop, "1091"); /* its creation failed */
    return drop;
}

static const char *rebuild_clause(struct plan *plan, const struct ledger_table *table)
{
    static const char *const plain[] = {"FORCE",
                                        "ENGINE=InnoDB",
                                        "FORCE, ALGORITHM=COPY",
                                        "FORCE, ALGORITHM=INPLACE",
                                        "DROP PRIMARY KEY, ADD PRIMARY KEY (k DESC)",
                                        "DROP PRIMARY KEY, ADD PRIMARY KEY (k)"};
    static const char *const partitioned[] = {"REBUILD PARTITION ALL", "PARTITION BY KEY (k) PARTITIONS 2",
                                              "PARTITION BY HASH (k) PARTITIONS 3",
                                              "PARTITION BY RANGE (k) (PARTITION a VALUES LESS THAN (20),"
                                              " PARTITION b VALUES LESS THAN MAXVALUE)"};
    if (encryption_clause(plan, true) && rng_percent(plan->rng, 30))
        return encryption_clause(plan, rng_percent(plan->rng, 70));
    if (table->n_partitions && rng_percent(plan->rng, 50))
        return RNG_PICK(plan->rng, partitioned);
    return plan_uses(plan, FEATURE_STORAGE_OPTIONS, 30) ? RNG_PICK(plan->rng, row_formats) : RNG_PICK(plan->rng, plain);
}

static void maintain(struct plan *plan, const struct ledger_table *table)
{
    bool checks = false;
    Operation *operation;
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 15))
        operation = plan_sql(plan, "OPTIMIZE TABLE %s", table->name);
    else if (plan_uses(plan, FEATURE_TABLE_REWRITES, 70))
        operation = plan_sql(plan, "ALTER TABLE %s %s", table->name, rebuild_clause(plan, table));
    else if ((checks = rng_percent(plan->rng, 40)))
        operation = plan_sql(plan, "CHECK TABLE %s", table->name);
    else
        operation =
            plan_sql(plan, rng_percent(plan->rng, 50) ? "ANALYZE TABLE %s" : "FLUSH LOCAL TABLES %s", table->name);
    ledger_keeps(plan, operation, table, NULL)->watched->checks_table = checks;
}

const struct ledger_ddl mysql_ledger_ddl = {
    .types = {numbers, numbers, shorts, wides},
    .primary_key = primary_key,
    .table_options = table_options,
    .position = position,
    .retype = retype,
    .algorithm = algorithm,
    .create_index = create_index,
    .drop_index = drop_index,
    .maintain = maintain,
    .renames_among_clauses = true,
};
