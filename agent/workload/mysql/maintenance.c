/* Maintenance that keeps a table's shape. */
#include "agent/workload/mysql/mysql.h"

static bool takes_histogram(const struct column *column)
{
    return column->type->type != TYPE_JSON;
}

static bool analyze(struct plan *plan, const struct table *table)
{
    struct sql *histogram = NULL;
    if (rng_percent(plan->rng, 35) && plan->server->mariadb) {
        histogram = sql_optional(sql_word(plan, " PERSISTENT FOR ALL"));
    } else if (rng_percent(plan->rng, 25) && !plan->server->mariadb) {
        const char *column = table_pick_column(plan, table, takes_histogram)->name;
        histogram = sql_optional(
            sql_printf(plan, " UPDATE HISTOGRAM ON %s WITH %u BUCKETS", column, 1 + rng_below(plan->rng, 8)));
    }
    mysql_ddl(plan, SQL(plan, "ANALYZE TABLE ~0~1", table_name(plan, table), histogram));
    return true;
}

/* InnoDB purges by itself. These make it close, scan or quiesce the table meanwhile. */
static bool vacuum(struct plan *plan, const struct table *table)
{
    static const char *const forms[] = {"FLUSH LOCAL TABLES ~0", "CHECK TABLE ~0", "CHECKSUM TABLE ~0"};
    if (rng_percent(plan->rng, 85)) {
        mysql_ddl(plan, SQL(plan, RNG_PICK(plan->rng, forms), table_name(plan, table)));
    } else {
        struct sql *quiesce = SQL(plan, "FLUSH TABLES ~0 FOR EXPORT; UNLOCK TABLES", table_name(plan, table));
        mysql_ddl(plan, quiesce);
    }
    return true;
}

/* In one statement, so that a hint always finds the index. */
static bool reindex(struct plan *plan, const struct table *table)
{
    if (!table->n_indexes)
        return false;
    const struct index *index = &table->indexes[rng_below(plan->rng, table->n_indexes)];
    if (index->unique || index->key.columns[0]->role == ROLE_FOREIGN)
        return false;
    struct sql *clauses =
        SQL(plan, "DROP KEY ~0, ADD ~1", sql_word(plan, index->name), mysql_index_definition(plan, table, index));
    plan->dialect->alter_table(plan, table, clauses, false);
    return true;
}

/* OPTIMIZE is logged after it has let go of the table, so it can land between an XA transaction's PREPARE and its
 * COMMIT. That stops a replica for good, and would end many trials. */
const char *mysql_optimize_scope(struct plan *plan)
{
    return plan_uses(plan, FEATURE_TWO_PHASE, 97) ? "LOCAL " : "";
}

static void compress(struct plan *plan, const struct table *table)
{
    struct sql *clause = sql_feature(sql_word(plan, "ROW_FORMAT=COMPRESSED"), FEATURE_STORAGE_OPTIONS);
    Operation *operation = plan->dialect->alter_table(plan, table, clause, false);
    operation->disturbs = true;
    plan_allows(plan, operation, "1118"); /* the rows have grown too wide for it */
    plan_allows(plan, operation, "1478"); /* it is in a shared tablespace */
}

static bool rebuild(struct plan *plan, const struct table *table)
{
    if (!plan->shape->n_engines && plan_uses(plan, FEATURE_STORAGE_OPTIONS, 25))
        compress(plan, table);
    else if (rng_percent(plan->rng, 40))
        mysql_ddl(plan,
                  SQL(plan, "OPTIMIZE ~0TABLE ~1", sql_word(plan, mysql_optimize_scope(plan)), table_name(plan, table)))
            ->disturbs = true;
    else
        plan->dialect->alter_table(plan, table, sql_word(plan, "FORCE"), false)->disturbs = true;
    return true;
}

static bool checkpoint(struct plan *plan, G_GNUC_UNUSED const struct table *table)
{
    static const char *const forms[] = {"FLUSH LOCAL ENGINE LOGS", "FLUSH LOCAL BINARY LOGS"};
    mysql_ddl(plan, sql_word(plan, RNG_PICK(plan->rng, forms)));
    return true;
}

void mysql_add_maintenance(struct dialect *dialect)
{
    dialect->prelude = mysql_renew_undo_tablespace;
    dialect->analyze = analyze;
    dialect->vacuum = vacuum;
    dialect->reindex = reindex;
    dialect->rebuild = rebuild;
    dialect->checkpoint = checkpoint;
}
