/* PostgreSQL's maintenance commands. */
#include "agent/workload/postgres/postgres.h"

/* A partition that holds rows, or the table if it has none. */
static struct sql *pick_leaf(struct plan *plan, const struct table *table)
{
    struct sql *whole = table_name(plan, table);
    if (!table->partitioning)
        return whole;
    const struct partition *partition = &table->partitions[rng_below(plan->rng, table->n_partitions)];
    plan_need(plan, partition->name);
    return partition->subdivision ? sql_printf(plan, "%s_%u", partition->name, rng_below(plan->rng, 2))
                                  : sql_word(plan, partition->name);
}

static struct sql *pick_target(struct plan *plan, const struct table *table)
{
    return rng_percent(plan->rng, 50) ? table_name(plan, table) : pick_leaf(plan, table);
}

static bool is_written_data(const struct column *column)
{
    return column->role == ROLE_DATA && !column->type->large;
}

static void create_statistics(struct plan *plan, const struct table *table)
{
    const struct column *first = table_pick_column(plan, table, is_written_data);
    const struct column *second = table_pick_column(plan, table, is_written_data);
    const char *other = second == first ? "id" : second->name;
    struct sql *expression = NULL;
    if (postgres_since(plan, 14) && rng_percent(plan->rng, 40))
        expression = sql_optional(sql_word(plan, ", (id % 3)"));
    struct sql *head = sql_printf(plan, "CREATE STATISTICS %s_statistics ON %s, %s", table->name, first->name, other);
    plan_statement(
        plan, sql_feature(SQL(plan, "~0~1 FROM ~2", head, expression, table_name(plan, table)), FEATURE_STATISTICS));
}

static bool analyze(struct plan *plan, const struct table *table)
{
    if (!plan->running && rng_percent(plan->rng, 20))
        create_statistics(plan, table);
    /* Only a vacuumed table is worth an index-only scan. */
    bool vacuums = !plan->running && !plan->in_transaction && rng_percent(plan->rng, 30);
    struct sql *vacuum = vacuums ? sql_optional(sql_word(plan, "VACUUM ")) : NULL;
    plan_statement(plan, sql_feature(SQL(plan, "~0ANALYZE ~1", vacuum, table_name(plan, table)), FEATURE_STATISTICS));
    return true;
}

/* The share of a vacuum's work that BRIN and GIN indexes offer by itself. */
static bool tend_indexes(struct plan *plan, const struct table *table)
{
    static const char *const calls[][2] = {{"brin", "brin_summarize_new_values(i.oid)"},
                                           {"brin", "brin_desummarize_range(i.oid, 0)"},
                                           {"gin", "gin_clean_pending_list(i.oid)"}};
    const char *const *call = RNG_PICK(plan->rng, calls);
    /* The lock keeps the indexes from being dropped between the catalog's snapshot and the calls. */
    struct sql *steps = SQL(plan,
                            "LOCK TABLE ~0 IN SHARE UPDATE EXCLUSIVE MODE; PERFORM ~1 FROM pg_index JOIN pg_class i ON "
                            "i.oid = indexrelid JOIN pg_am a ON a.oid = i.relam WHERE indrelid = '~0'::regclass AND "
                            "indisvalid AND amname = '~2' AND pg_relation_size(i.oid) > 0",
                            pick_leaf(plan, table), sql_word(plan, call[1]), sql_word(plan, call[0]));
    plan_statement(plan, sql_feature(postgres_block(plan, steps), FEATURE_INDEX_TYPES));
    return true;
}

struct sql *postgres_vacuum(struct plan *plan, struct sql *target)
{
    static const struct {
        const char *option;
        unsigned percent;
        uint32_t since;
    } options[] = {
        {"FREEZE", 35, 12},
        {"DISABLE_PAGE_SKIPPING", 15, 12},
        {"SKIP_LOCKED", 25, 12},
        {"INDEX_CLEANUP false", 10, 12},
        {"TRUNCATE false", 40, 12},
        {"PARALLEL 2", 10, 13},
        {"PROCESS_TOAST false", 10, 14},
        {"BUFFER_USAGE_LIMIT 128", 10, 16},
    };

    struct sql *list = sql_list(plan, ", ");
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (rng_percent(plan->rng, options[i].percent) && postgres_since(plan, options[i].since))
            sql_append_optional(plan, list, sql_word(plan, options[i].option));
    struct sql *chosen = list->n_children ? sql_optional(SQL(plan, "(~0) ", list)) : NULL;
    return SQL(plan, "VACUUM ~0~1", chosen, target);
}

static bool vacuum(struct plan *plan, const struct table *table)
{
    if (plan->in_transaction)
        return false;
    if (plan_uses(plan, FEATURE_INDEX_TYPES, 15))
        return tend_indexes(plan, table);
    plan_statement(plan, postgres_vacuum(plan, pick_target(plan, table)));
    return true;
}

/* NULL if the table was made with no index, or has partitions. */
static const struct index *pick_index(struct plan *plan, const struct table *table)
{
    return table->n_indexes && !table->partitioning ? &table->indexes[rng_below(plan->rng, table->n_indexes)] : NULL;
}

static bool reindex(struct plan *plan, const struct table *table)
{
    struct sql *how = NULL;
    if (postgres_may_run_concurrently(plan, table) && rng_percent(plan->rng, 40))
        how = postgres_clause(sql_word(plan, "CONCURRENTLY "), FEATURE_CONCURRENT_INDEX);
    const struct index *index = pick_index(plan, table);
    struct sql *whole = table_name(plan, table);
    if (index && rng_percent(plan->rng, 50)) {
        plan_need(plan, index->name);
        plan_statement(plan, SQL(plan, "REINDEX INDEX ~0~1", how, sql_word(plan, index->name)));
        return true;
    }
    bool takes_whole = postgres_since(plan, 14) && !plan->in_transaction && rng_percent(plan->rng, 30);
    plan_statement(plan, SQL(plan, "REINDEX TABLE ~0~1", how, takes_whole ? whole : pick_leaf(plan, table)));
    return true;
}

static bool rebuild(struct plan *plan, const struct table *table)
{
    const struct index *index = pick_index(plan, table);
    /* A table keeps its primary key's name when it is renamed. */
    bool by_key = table->primary.n_columns && !table->partitioning && !table->owned;
    bool relogs = !table->unlogged && !table->temporary && !table->referenced && !plan->workload->published;
    struct sql *statement;
    if (index && index->plain && rng_percent(plan->rng, 50)) {
        plan_need(plan, index->name);
        statement = SQL(plan, "CLUSTER ~0 USING ~1", table_name(plan, table), sql_word(plan, index->name));
    } else if (by_key && rng_percent(plan->rng, 40)) {
        statement = SQL(plan, "CLUSTER ~0 USING ~0_pkey", table_name(plan, table));
    } else if (relogs && plan_uses(plan, FEATURE_UNLOGGED_TABLES, 40)) {
        statement = postgres_block(
            plan, SQL(plan, "ALTER TABLE ~0 SET UNLOGGED; ALTER TABLE ~0 SET LOGGED", pick_leaf(plan, table)));
    } else if (!plan->in_transaction) {
        statement = SQL(plan, "VACUUM FULL ~0", pick_target(plan, table));
    } else {
        return false;
    }
    plan_statement(plan, sql_feature(statement, FEATURE_TABLE_REWRITES))->disturbs = true;
    return true;
}

static bool checkpoint(struct plan *plan, const struct table *table)
{
    (void)table;
    plan_sql(plan, "CHECKPOINT");
    return true;
}

void postgres_add_maintenance(struct dialect *dialect)
{
    dialect->analyze = analyze;
    dialect->vacuum = vacuum;
    dialect->reindex = reindex;
    dialect->rebuild = rebuild;
    dialect->checkpoint = checkpoint;
}
