/* The syntax of MySQL and MariaDB, and their transactions, prepared statements and cursors. */
#include "agent/workload/mysql/mysql.h"
#include "agent/workload/schema/schema.h"

static Operation *begin_at(struct plan *plan, const char *isolation)
{
    plan_sql(plan, "SET TRANSACTION ISOLATION LEVEL %s", isolation)->control = CONTROL__FRAMING;
    return plan_sql(plan, "START TRANSACTION");
}

static void two_phase(struct plan *plan, const char *id, bool commit, void (*body)(struct plan *plan))
{
    id = arena_strdup(plan->arena, id);
    plan_labelled(plan_sql(plan, "XA START '%s'", id), CONTROL__BEGIN, id);
    plan->in_transaction = true;
    body(plan);
    plan_labelled(plan_sql(plan, "XA END '%s'", id), CONTROL__FRAMING, id);
    plan_labelled(plan_sql(plan, "XA PREPARE '%s'", id), CONTROL__PREPARE, id);
    plan_labelled(plan_sql(plan, "XA %s '%s'", commit ? "COMMIT" : "ROLLBACK", id),
                  commit ? CONTROL__COMMIT_PREPARED : CONTROL__ROLLBACK_PREPARED, id);
    plan->in_transaction = false;
}

/* EXECUTE takes only user variables. */
static struct sql *prepare(struct plan *plan, struct sql *name, struct sql *query, const struct sql *arguments,
                           struct sql **execute)
{
    struct sql *statements = sql_list(plan, "; ");
    struct sql *assignments = sql_list(plan, ", "), *variables = sql_list(plan, ", ");
    for (size_t i = 0; i < arguments->n_children; i++) {
        struct sql *variable = sql_printf(plan, "@p%zu", i + 1);
        sql_append(plan, assignments, SQL(plan, "~0 = ~1", variable, arguments->children[i]));
        sql_append(plan, variables, variable);
    }
    if (arguments->n_children)
        sql_append(plan, statements, SQL(plan, "SET ~0", assignments));
    sql_append(plan, statements, SQL(plan, "PREPARE ~0 FROM ~1", name, sql_quoted(plan, query)));
    *execute = SQL(plan, arguments->n_children ? "EXECUTE ~0 USING ~1" : "EXECUTE ~0", name, variables);
    return statements;
}

static const char *handler_start(struct plan *plan, bool by_key, const struct table *table)
{
    static const char *const operators[] = {"=", ">=", "<=", ">", "<"};
    if (!by_key)
        return "FIRST";
    if (rng_percent(plan->rng, 40))
        return rng_percent(plan->rng, 50) ? "`PRIMARY` FIRST" : "`PRIMARY` LAST";
    const char *sign = RNG_PICK(plan->rng, operators);
    return arena_printf(plan->arena, "`PRIMARY` %s (%u)", sign, rng_below(plan->rng, table->rows));
}

static bool cursor(struct plan *plan)
{
    const struct table *table = schema_pick(plan, (struct table_filter){.stored = true, .shared = true});
    if (!table || !plan_has(plan, FEATURE_CURSORS))
        return false;
    bool by_key = table->primary.n_columns && rng_percent(plan->rng, 70);
    const char *name = arena_printf(plan->arena, "h%u", ++plan_owner(plan)->serial);
    plan_sql(plan, "HANDLER %s OPEN AS %s", table->name, name);
    const char *place = handler_start(plan, by_key, table);
    for (uint32_t left = 1 + rng_below(plan->rng, 3); left > 0; left--) {
        Operation *read = plan_sql(plan, "HANDLER %s READ %s LIMIT %u", name, place, 1 + rng_below(plan->rng, 8));
        plan_allows(plan, read, "1109"); /* DDL closed it */
        plan_allows(plan, read, "1031"); /* a partitioned table cannot turn round */
        place = !by_key ? "NEXT" : rng_percent(plan->rng, 60) ? "`PRIMARY` NEXT" : "`PRIMARY` PREV";
    }
    plan_allows(plan, plan_sql(plan, "HANDLER %s CLOSE", name), "1109");
    return true;
}

/* A recursive query would stop at the server's limit on depth. */
static struct sql *series(struct plan *plan, uint32_t first, uint32_t count)
{
    return SQL(plan,
               "(SELECT CAST(o AS SIGNED) - 1 + ~0 AS n FROM JSON_TABLE(CONCAT('[0', REPEAT(',0', ~1 - 1), ']'), "
               "'$[*]' COLUMNS (o FOR ORDINALITY)) AS j) AS series",
               sql_printf(plan, "%u", first), sql_count(plan, count));
}

static const char *const no_choice[] = {"", NULL};
static const char *const frame_units[] = {"ROWS", "RANGE", NULL};
static const char *const groupings[] = {"~0 WITH ROLLUP", NULL};
static const char *const unions[] = {"UNION", "UNION ALL", NULL};
static const char *const set_operators[] = {"UNION",         "UNION ALL", "UNION ALL",  "INTERSECT",
                                            "INTERSECT ALL", "EXCEPT",    "EXCEPT ALL", NULL};
static const char *const join_words[] = {"JOIN", "JOIN", "JOIN", "INNER JOIN", NULL};
static const char *const mysql_explains[] = {"EXPLAIN", "EXPLAIN FORMAT=TREE", "EXPLAIN FORMAT=JSON", "EXPLAIN ANALYZE",
                                             NULL};
static const char *const mariadb_explains[] = {"EXPLAIN EXTENDED", "EXPLAIN FORMAT=JSON", "ANALYZE FORMAT=JSON", NULL};
static const char *const generated_kinds[] = {"STORED", "VIRTUAL", NULL};
static const char *const mysql_row_locks[] = {
    "FOR UPDATE", "FOR SHARE", "FOR UPDATE SKIP LOCKED", "FOR SHARE SKIP LOCKED", "FOR UPDATE NOWAIT", NULL};
static const char *const mariadb_row_locks[] = {
    "FOR UPDATE", "LOCK IN SHARE MODE", "FOR UPDATE NOWAIT", "FOR UPDATE SKIP LOCKED", "LOCK IN SHARE MODE SKIP LOCKED",
    NULL};

static const char *const method_hints[] = {"INDEX_MERGE(~0)", "INDEX_MERGE(~0)", "INDEX_MERGE(~0)",
                                           "SKIP_SCAN(~0)",   "SKIP_SCAN(~0)",   "SKIP_SCAN(~0)",
                                           "MRR(~0)",         "BKA(~0)",         "NO_ICP(~0)",
                                           "NO_BNL(~0)",      "NO_INDEX(~0)",    "NO_RANGE_OPTIMIZATION(~0)",
                                           "JOIN_PREFIX(~0)", "JOIN_SUFFIX(~0)", NULL};

static const struct dialect common = {
    .lacks = {[FEATURE_ARRAYS] = true,
              [FEATURE_UNLOGGED_TABLES] = true,
              [FEATURE_FULL_JOINS] = true,
              [FEATURE_SAMPLES] = true,
              [FEATURE_OWN_FUNCTIONS] = true,
              [FEATURE_ROW_ASSIGNMENTS] = true,
              [FEATURE_MERGE] = true,
              [FEATURE_COPY] = true},

    .small_integer = "(~0 % 100)",
    .same = "(~0 <=> ~1)",
    .fence = "~0 LIMIT 1000000000",
    .frame_units = frame_units,
    .groupings = groupings,
    .set_operators = set_operators,
    .cte_kinds = no_choice,
    .join_words = join_words,
    .ordered_join = "STRAIGHT_JOIN",
    .parameter = "?",
    .unknown_prepared_error = "1243",

    .booleans_are_integers = true,

    .insert_ignoring = "INSERT IGNORE INTO ~0 ~1",
    .upsert = "~0 ON DUPLICATE KEY UPDATE ~2",
    .proposed = "VALUES(~0)",
    .replace = "REPLACE INTO ~0 ~1",
    .assigned = "~0.~1",
    .update_join = "UPDATE ~0, ~2 SET ~1 WHERE ~3",
    .delete_join = "DELETE ~0 FROM ~0, ~1 WHERE ~2",

    .identity = " AUTO_INCREMENT",
    .generated_kinds = generated_kinds,
    .descending_key = " DESC",
    .drop_check = "DROP CONSTRAINT ~0",
    .drop_temporary = "DROP TEMPORARY TABLE IF EXISTS ~0",
    .rename_table = "RENAME TABLE ~0 TO ~1",
    .cascade = "",
    .indexes_virtual_columns = true,
    .commits_ddl = true,

    .begin_at = begin_at,
    .two_phase = two_phase,
    .prepare = prepare,
    .cursor = cursor,
    .series = series,
};

static void speak_mysql(struct dialect *dialect, uint32_t version)
{
    dialect->lacks[FEATURE_RETURNING] = true;
    if (version < 80031)
        dialect->set_operators = unions;
    dialect->grouping_function = "GROUPING(~0)";
    dialect->method_hints = method_hints;
    dialect->row_locks = mysql_row_locks;
    dialect->explains = mysql_explains;
    dialect->values_list = "(VALUES ~0) AS ~1 (n, m)";
    dialect->values_row = "ROW(~0, ~1)";
    dialect->values_joiner = ", ";
    dialect->refuses_loose_grouping = true;
    dialect->correlates_derived_tables = true;
    dialect->sorts_rollups = true;
    dialect->garbles_view_subqueries = true;
    dialect->keys_generated_columns = true;
    dialect->generates_from_foreign_keys = true;
}

static void speak_mariadb(struct dialect *dialect)
{
    dialect->lacks[FEATURE_LATERAL] = true;
    dialect->lacks[FEATURE_TABLESPACES] = true;
    dialect->lacks[FEATURE_EXPRESSION_INDEXES] = true;
    dialect->limits_with_ties = true;
    dialect->row_locks = mariadb_row_locks;
    dialect->explains = mariadb_explains;
    dialect->values_list = "(~0) AS ~1";
    dialect->values_row = "SELECT ~0 AS n, ~1 AS m";
    dialect->values_joiner = " UNION ALL ";
}

struct dialect mysql_dialect(const ServerInfo *server)
{
    struct dialect dialect = common;
    if (server->mariadb)
        speak_mariadb(&dialect);
    else
        speak_mysql(&dialect, server->version);
    mysql_add_types(&dialect, server);
    mysql_add_functions(&dialect);
    mysql_add_tables(&dialect);
    mysql_add_partitions(&dialect);
    mysql_add_maintenance(&dialect);
    return dialect;
}
