/* PostgreSQL's partitions. Those of a table take every row between them. */
#include "agent/workload/postgres/postgres.h"
#include "agent/workload/schema/value.h"

static void add_bound(struct plan *plan, struct table *table, struct sql *bound)
{
    const char *name = arena_printf(plan->arena, "%s_p%zu", table->name, table->n_partitions);
    table->partitions[table->n_partitions++] = (struct partition){.name = name, .bound = bound};
}

static void add_default(struct plan *plan, struct table *table)
{
    add_bound(plan, table, sql_word(plan, "DEFAULT"));
}

static void draw_hash(struct plan *plan, struct table *table)
{
    uint32_t modulus = 2 + rng_below(plan->rng, 2);
    bool splits_last = rng_percent(plan->rng, 25);
    for (uint32_t i = 0; i < modulus + splits_last; i++) {
        bool half = splits_last && i + 1 >= modulus;
        add_bound(plan, table,
                  sql_printf(plan, "FOR VALUES WITH (MODULUS %u, REMAINDER %u)", half ? 2 * modulus : modulus,
                             i < modulus ? i : 2 * modulus - 1));
    }
}

/* Deals the column's first values, and perhaps NULL, out among a few partitions. */
static void draw_list(struct plan *plan, struct table *table)
{
    const struct column *column = table->partition_key.columns[0];
    enum type type = column->type->type;
    uint32_t n_values = type == TYPE_BOOL ? 2 : column->role == ROLE_KEY_PART ? KEY_PARTS : 5;
    struct sql *lists[] = {sql_list(plan, ", "), sql_list(plan, ", "), sql_list(plan, ", ")};
    bool complete = type == TYPE_BOOL || column->role == ROLE_KEY_PART;
    for (uint32_t i = 0; i < n_values + !column->not_null; i++) {
        if (i > 0 && rng_percent(plan->rng, 20)) {
            complete = false;
            continue;
        }
        struct sql *value = i < n_values ? value_numbered(plan, type, i) : sql_word(plan, "NULL");
        sql_append_optional(plan, lists[rng_percent(plan->rng, 70) ? i % 3 : rng_below(plan->rng, 3)], value);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[i]->n_children)
            add_bound(plan, table, SQL(plan, "FOR VALUES IN (~0)", lists[i]));
    if (!complete || rng_percent(plan->rng, 25))
        add_default(plan, table);
    table->takes_partitions = column->role == ROLE_KEY_PART;
}

/* A bound that starts with `first`. Once a column has MINVALUE or MAXVALUE, the rest must too. */
static struct sql *range_bound(struct plan *plan, const struct key *key, struct sql *first, bool endless)
{
    struct sql *values = sql_list(plan, ", "), *value = first;
    sql_append(plan, values, first);
    for (size_t i = 1; i < key->n_columns; i++) {
        if (!endless && rng_percent(plan->rng, 40)) {
            endless = true;
            value = sql_word(plan, rng_percent(plan->rng, 50) ? "MINVALUE" : "MAXVALUE");
        } else if (!endless) {
            value = value_numbered(plan, key->columns[i]->type->type, rng_below(plan->rng, 3));
        }
        sql_append(plan, values, value);
    }
    return values;
}

static void draw_range(struct plan *plan, struct table *table)
{
    const struct key *key = &table->partition_key;
    const struct column *first = key->columns[0];
    uint32_t n_cuts = first->type->type == TYPE_BOOL ? 1 : 1 + rng_below(plan->rng, 3);
    uint32_t widest = first->role == ROLE_ID ? MAX(table->rows / n_cuts, 1) : CLAMP(first->domain / n_cuts, 1, 3);
    bool complete = true;
    for (size_t i = 0; i < key->n_columns; i++)
        complete &= key->columns[i]->not_null;
    struct sql *from = range_bound(plan, key, sql_word(plan, "MINVALUE"), true);
    for (uint32_t i = 0, number = 0; i <= n_cuts; i++) {
        number += 1 + (first->type->type == TYPE_BOOL ? 0 : rng_below(plan->rng, widest));
        struct sql *cut = i < n_cuts ? value_numbered(plan, first->type->type, number) : sql_word(plan, "MAXVALUE");
        struct sql *to = range_bound(plan, key, cut, i == n_cuts);
        if (rng_percent(plan->rng, 20) && (i < n_cuts || table->n_partitions))
            complete = false;
        else
            add_bound(plan, table, SQL(plan, "FOR VALUES FROM (~0) TO (~1)", from, to));
        from = to;
    }
    if (!complete || rng_percent(plan->rng, 25))
        add_default(plan, table);
}

static bool can_partition(const struct column *column)
{
    return !column->type->large && column->type->type != TYPE_JSON && column->type->type != TYPE_ARRAY;
}

/* A primary key must hold the partition key. */
static const struct column *pick_key_column(struct plan *plan, const struct table *table)
{
    if (table->primary.n_columns)
        return table->primary.columns[rng_below(plan->rng, table->primary.n_columns)];
    /* Keyed tables are all divided by integers, so the others favor the other types, and NULLs. */
    const struct column *column = NULL;
    for (int draw = 0; draw < 3 && (!column || column->not_null || (draw < 2 && column->type->type == TYPE_INT));
         draw++)
        column = table_pick_column(plan, table, can_partition);
    return column;
}

static void draw_partitions(struct plan *plan, struct table *table)
{
    static const struct {
        const char *name;
        void (*draw)(struct plan *plan, struct table *table);
        unsigned wider_percent;
    } methods[] = {{"LIST", draw_list, 0}, {"RANGE", draw_range, 35}, {"HASH", draw_hash, 75}};
    size_t method = rng_below(plan->rng, G_N_ELEMENTS(methods));
    struct key *key = &table->partition_key;
    *key = (struct key){{pick_key_column(plan, table)}, 1};
    for (int draw = 1; draw < MOST_KEY_COLUMNS && rng_percent(plan->rng, methods[method].wider_percent); draw++) {
        const struct column *column = pick_key_column(plan, table);
        if (column != key->columns[0] && column != key->columns[1])
            key->columns[key->n_columns++] = column;
    }
    table->partitioning = arena_printf(plan->arena, " PARTITION BY %s (%s)", methods[method].name,
                                       sql_print(plan, key_columns(plan, key), REWRITE_NONE)->sql);
    methods[method].draw(plan, table);
    if (rng_percent(plan->rng, 25)) {
        struct partition *divided = &table->partitions[rng_below(plan->rng, table->n_partitions)];
        divided->subdivision =
            table->primary.n_columns && table->primary.columns[0]->role == ROLE_KEY_PART && rng_percent(plan->rng, 50)
                ? " PARTITION BY HASH (k)"
                : " PARTITION BY HASH (id)";
    }
}

/* An attached partition numbers its columns otherwise than its parent, so rows must be converted between them. */
static Operation *create_partition(struct plan *plan, const struct table *table, const struct partition *partition)
{
    struct sql *name = sql_word(plan, partition->name), *parent = table_name(plan, table);
    struct sql *tail =
        partition->subdivision ? sql_optional(sql_word(plan, partition->subdivision)) : postgres_storage(plan);
    struct sql *create = SQL(plan, "CREATE TABLE ~0 PARTITION OF ~1 ~2~3", name, parent, partition->bound, tail);
    if (rng_percent(plan->rng, 25)) {
        const char *plain = sql_print(plan, create, REWRITE_NONE)->sql;
        struct sql *steps = SQL(plan,
                                "LOCK TABLE ONLY ~1 IN SHARE UPDATE EXCLUSIVE MODE; "
                                "CREATE TABLE ~0 (gone integer, LIKE ~1 INCLUDING CONSTRAINTS INCLUDING GENERATED)~3; "
                                "ALTER TABLE ~0 DROP COLUMN gone; ALTER TABLE ~1 ATTACH PARTITION ~0 ~2",
                                name, parent, partition->bound, tail);
        create = sql_simplest(postgres_block(plan, steps), plain);
    }
    return plan_statement(plan, sql_feature(create, FEATURE_PARTITIONS));
}

/* The older way to divide a table. No key or foreign key would hold across parent and child, so the table has none. */
static bool has_heir(const struct plan *plan, const struct table *table)
{
    return plan_has(plan, FEATURE_PARTITIONS) && !table->partitioning && !table->owned && !table->unlogged &&
           !table->primary.n_columns && !table_column_with(table, ROLE_UNIQUE) &&
           !table_column_with(table, ROLE_FOREIGN) && table->rows % 3;
}

static bool move_to_heir(struct plan *plan, const struct table *table)
{
    struct sql *columns = sql_list(plan, ", ");
    for (const struct column *column = table->columns; column < table->columns + table->n_columns; column++)
        if (!column->generation)
            sql_append_optional(plan, columns, sql_word(plan, column->name))->object = column->object;
    struct sql *move = SQL(plan,
                           "WITH moved AS (DELETE FROM ONLY ~0 WHERE id % 3 = ~2 RETURNING ~1) "
                           "INSERT INTO ~0_heir (~1) SELECT * FROM moved",
                           table_name(plan, table), columns, sql_printf(plan, "%u", rng_below(plan->rng, 3)));
    plan_statement(plan, sql_feature(move, FEATURE_PARTITIONS));
    return true;
}

void postgres_create_partitions(struct plan *plan, const struct table *table)
{
    if (has_heir(plan, table)) {
        struct sql *own = sql_optional(sql_word(plan, "own integer"));
        struct sql *create = SQL(plan, "CREATE TABLE ~0_heir (~1) INHERITS (~0)", table_name(plan, table), own);
        plan_statement(plan, sql_feature(create, FEATURE_PARTITIONS));
    }
    for (size_t i = 0; i < table->n_partitions; i++) {
        const struct partition *partition = &table->partitions[i];
        plan_makes(plan, create_partition(plan, table, partition), partition->name);
        for (int remainder = 0; partition->subdivision && remainder < 2; remainder++) {
            plan_need(plan, partition->name);
            struct sql *create =
                sql_printf(plan, "CREATE TABLE %1$s_%2$d PARTITION OF %1$s FOR VALUES WITH (MODULUS 2, REMAINDER %2$d)",
                           partition->name, remainder);
            plan_statement(plan, SQL(plan, "~0~1", create, postgres_storage(plan)));
        }
    }
}

static Operation *add_partition(struct plan *plan, const struct table *table, const char *name, uint32_t key)
{
    struct partition partition = {.name = name, .bound = sql_printf(plan, "FOR VALUES IN (%u)", key)};
    Operation *operation = create_partition(plan, table, &partition);
    operation->disturbs = true;
    plan_makes(plan, operation, name);
    return operation;
}

static bool has_default(const struct table *table)
{
    return g_str_equal(table->partitions[table->n_partitions - 1].bound->format, "DEFAULT");
}

static Operation *drop_partition(struct plan *plan, const struct table *table, const char *name)
{
    if (rng_percent(plan->rng, 50)) {
        bool concurrently = postgres_since(plan, 14) && !plan->in_transaction && !has_default(table);
        plan_need(plan, name);
        struct sql *how = concurrently ? sql_optional(sql_word(plan, " CONCURRENTLY")) : NULL;
        struct sql *detach =
            SQL(plan, "ALTER TABLE ~0 DETACH PARTITION ~1~2", table_name(plan, table), sql_word(plan, name), how);
        plan_statement(plan, detach)->disturbs = true;
    }
    plan_need(plan, name);
    Operation *operation = plan_sql(plan, "DROP TABLE %s", name);
    operation->disturbs = true;
    plan_drops(plan, operation, name);
    return operation;
}

static bool repartition(struct plan *plan, const struct table *table)
{
    if (!table->partitioning)
        return has_heir(plan, table) && move_to_heir(plan, table);
    const struct partition *partition = &table->partitions[rng_below(plan->rng, table->n_partitions)];
    plan_need(plan, partition->name);
    struct sql *steps = SQL(plan, "ALTER TABLE ~0 DETACH PARTITION ~1; ALTER TABLE ~0 ATTACH PARTITION ~1 ~2",
                            table_name(plan, table), sql_word(plan, partition->name), partition->bound);
    plan_statement(plan, postgres_block(plan, steps))->disturbs = true;
    return true;
}

void postgres_add_partitions(struct dialect *dialect)
{
    dialect->draw_partitions = draw_partitions;
    dialect->add_partition = add_partition;
    dialect->drop_partition = drop_partition;
    dialect->repartition = repartition;
}
