/* Partitioned tables. Every unique key must hold the partition key, so that comes from the primary key if there is one.
 * The partitions cover every value that the key can have. */
#include "agent/workload/mysql/mysql.h"
#include "agent/workload/schema/value.h"

static bool is_signed_integer(const struct column *column)
{
    return column->type->type == TYPE_INT && !column->type->reading;
}

static bool can_bound_range(const struct column *column)
{
    enum type type = column->type->type;
    return !column->type->reading && (type == TYPE_INT || type == TYPE_TEXT || type == TYPE_DATE);
}

static const struct column *pick_key(struct plan *plan, struct table *table, bool (*accept)(const struct column *))
{
    const struct key *primary = &table->primary;
    const struct column *column = primary->n_columns ? primary->columns[rng_below(plan->rng, primary->n_columns)]
                                                     : table_pick_column(plan, table, accept);
    table->partition_key.columns[table->partition_key.n_columns++] = column;
    return column;
}

static void add_bound(struct plan *plan, struct table *table, struct sql *bound)
{
    const char *name = arena_printf(plan->arena, "p%zu", table->n_partitions);
    table->partitions[table->n_partitions++] = (struct partition){.name = name, .bound = bound};
}

static const char *subdivision(struct plan *plan, struct table *table)
{
    if (!rng_percent(plan->rng, 20))
        return "";
    const char *method = rng_percent(plan->rng, 50) ? "HASH" : "KEY";
    return arena_printf(plan->arena, " SUBPARTITION BY %s (%s) SUBPARTITIONS 2", method,
                        pick_key(plan, table, is_signed_integer)->name);
}

static void draw_ranges(struct plan *plan, struct table *table)
{
    const struct column *key = pick_key(plan, table, can_bound_range);
    bool integer = key->type->type == TYPE_INT;
    uint32_t count = 1 + rng_below(plan->rng, 3);
    uint32_t step = MAX((integer ? key->domain : MIN(key->domain, 9)) / (count + 1), 1);
    for (uint32_t i = 1; i <= count; i++)
        add_bound(plan, table,
                  sql_printf(plan, integer ? "VALUES LESS THAN (%s)" : "VALUES LESS THAN ('%s')",
                             value_text(plan, key->type->type, i * step)));
    add_bound(plan, table, sql_word(plan, "VALUES LESS THAN (MAXVALUE)"));
    const char *method = integer && rng_percent(plan->rng, 60) ? "RANGE" : "RANGE COLUMNS";
    table->partitioning = arena_printf(plan->arena, "%s (%s)%s", method, key->name, subdivision(plan, table));
}

static void draw_lists_of_key_parts(struct plan *plan, struct table *table, const struct column *key)
{
    table->partition_key = (struct key){{key}, 1};
    table->takes_partitions = true;
    for (uint32_t i = 0; i < KEY_PARTS; i++)
        add_bound(plan, table, sql_printf(plan, "VALUES IN (%u)", i));
    const char *method = rng_percent(plan->rng, 60) ? "LIST" : "LIST COLUMNS";
    table->partitioning = arena_printf(plan->arena, "%s (%s)%s", method, key->name, subdivision(plan, table));
}

static void draw_lists_of_remainders(struct plan *plan, struct table *table)
{
    const struct column *key = pick_key(plan, table, is_signed_integer);
    add_bound(plan, table, sql_word(plan, "VALUES IN (0, -1)"));
    add_bound(plan, table, sql_word(plan, "VALUES IN (1, NULL)"));
    add_bound(plan, table, sql_word(plan, "VALUES IN (2, -2)"));
    table->partitioning = arena_printf(plan->arena, "LIST (%s %% 3)%s", key->name, subdivision(plan, table));
}

/* It leaves `table->partitions` empty, since the server names them. */
static void draw_hashes(struct plan *plan, struct table *table)
{
    static const char *const methods[] = {"HASH", "LINEAR HASH", "KEY", "LINEAR KEY"};
    const char *key = pick_key(plan, table, is_signed_integer)->name;
    const char *method = RNG_PICK(plan->rng, methods);
    table->partitioning = arena_printf(plan->arena, "%s (%s) PARTITIONS %u", method, key, 2 + rng_below(plan->rng, 3));
}

static void draw_partitions(struct plan *plan, struct table *table)
{
    const struct column *key_part = table_column_with(table, ROLE_KEY_PART);
    if (key_part && rng_percent(plan->rng, 60))
        draw_lists_of_key_parts(plan, table, key_part);
    else if (rng_percent(plan->rng, 50))
        draw_ranges(plan, table);
    else if (rng_percent(plan->rng, 30))
        draw_lists_of_remainders(plan, table);
    else
        draw_hashes(plan, table);
}

static struct sql *definitions(struct plan *plan, const struct partition *partitions, size_t count)
{
    struct sql *list = sql_list(plan, ", ");
    for (size_t i = 0; i < count; i++)
        sql_append_optional(plan, list,
                            SQL(plan, "PARTITION ~0 ~1", sql_word(plan, partitions[i].name), partitions[i].bound));
    return list;
}

struct sql *mysql_partitioning(struct plan *plan, const struct table *table)
{
    return SQL(plan, table->n_partitions ? "PARTITION BY ~0 (~1)" : "PARTITION BY ~0",
               sql_word(plan, table->partitioning), definitions(plan, table->partitions, table->n_partitions));
}

static Operation *alter_partitions(struct plan *plan, const struct table *table, struct sql *clause)
{
    Operation *operation = mysql_ddl(plan, SQL(plan, "ALTER TABLE ~0 ~1", table_name(plan, table), clause));
    operation->disturbs = true;
    return operation;
}

static Operation *add_partition(struct plan *plan, const struct table *table, const char *name, uint32_t key)
{
    return alter_partitions(plan, table, sql_printf(plan, "ADD PARTITION (PARTITION %s VALUES IN (%u))", name, key));
}

static Operation *drop_partition(struct plan *plan, const struct table *table, const char *name)
{
    return alter_partitions(plan, table, sql_printf(plan, "DROP PARTITION %s", name));
}

static struct sql *reorganize(struct plan *plan, const struct table *table)
{
    const struct partition *pair = &table->partitions[rng_below(plan->rng, table->n_partitions - 1)];
    return SQL(plan, "REORGANIZE PARTITION ~0, ~1 INTO (~2)", sql_word(plan, pair[0].name),
               sql_word(plan, pair[1].name), definitions(plan, pair, 2));
}

static bool repartition(struct plan *plan, const struct table *table)
{
    static const char *const verbs[] = {"REBUILD", "REBUILD", "OPTIMIZE", "ANALYZE", "CHECK"};
    if (!table->partitioning)
        return false;
    if (table->n_partitions && rng_percent(plan->rng, 35)) {
        alter_partitions(plan, table, reorganize(plan, table));
    } else if (!table->n_partitions && rng_percent(plan->rng, 35)) {
        alter_partitions(plan, table, sql_word(plan, "ADD PARTITION PARTITIONS 1"));
        /* The other may have failed, or the table been partitioned anew. */
        plan_allows(plan, alter_partitions(plan, table, sql_word(plan, "COALESCE PARTITION 1")), "1508");
    } else if (!table->takes_partitions && rng_percent(plan->rng, 25)) {
        alter_partitions(plan, table, mysql_partitioning(plan, table));
    } else {
        const char *verb = plan_uses(plan, FEATURE_TRUNCATE, 10) ? "TRUNCATE" : RNG_PICK(plan->rng, verbs);
        uint32_t which = rng_below(plan->rng, MAX(table->n_partitions, 1));
        const char *scope = g_str_equal(verb, "OPTIMIZE") ? mysql_optimize_scope(plan) : "";
        alter_partitions(plan, table, sql_printf(plan, "%s PARTITION %sp%u", verb, scope, which));
    }
    return true;
}

void mysql_add_partitions(struct dialect *dialect)
{
    dialect->draw_partitions = draw_partitions;
    dialect->add_partition = add_partition;
    dialect->drop_partition = drop_partition;
    dialect->repartition = repartition;
}
