#include <inttypes.h>
#include <string.h>

#include "agent/executor/phrases.h"

/* information_schema.innodb_trx would be simpler, but its cache is never refreshed while it is polled. */
static bool waits_for_row(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    const struct db_result *status = db_query(db, "SHOW ENGINE INNODB STATUS", limit_ms);
    const char *list = status->n_rows ? strstr(status->rows[0].cells[2], "LIST OF TRANSACTIONS") : NULL;
    g_autofree char *thread = g_strdup_printf(" thread id %" PRIu64 ",", session_id);
    const char *end = list ? strstr(list, thread) : NULL;
    const char *start = end ? g_strrstr_len(list, end - list, "---TRANSACTION") : NULL;
    return start && g_strstr_len(start, end - start, "LOCK WAIT");
}

static enum session_wait wait_of(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT state FROM information_schema.processlist WHERE id = %" PRIu64, session_id);
    const char *state = db_first_cell(db_query(db, sql, limit_ms));
    if (state && strstr(state, "semi-sync"))
        return WAITS_FOR_REPLICA;
    bool waits_for_table = state && g_str_has_prefix(state, "Waiting for") &&
                           (g_str_has_suffix(state, " lock") || g_str_has_suffix(state, " flush"));
    return waits_for_table || waits_for_row(db, session_id, limit_ms) ? WAITS_FOR_LOCK : WAITS_FOR_NOTHING;
}

/* Row locks and metadata locks have a deadlock detector each. A cycle through both has DDL that waits for a table,
 * a statement that is queued behind the DDL, and one that waits for a row. */
static bool in_hidden_deadlock(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    g_autofree char *sql = g_strdup_printf("SELECT count(*) > 1 AND max(id = %" PRIu64 ") = 0 FROM "
                                           "information_schema.processlist WHERE state LIKE 'Waiting for table %%'",
                                           session_id);
    return g_strcmp0(db_first_cell(db_query(db, sql, limit_ms)), "1") == 0 && waits_for_row(db, session_id, limit_ms);
}

static const char *const open_for_reads[] = {"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                                             "START TRANSACTION WITH CONSISTENT SNAPSHOT", NULL};
/* DML sees the newest rows and not the snapshot. At this level queries do too, and what was read stays locked. */
static const char *const open_for_writes[] = {"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "START TRANSACTION",
                                              NULL};
static const char *const abandon_formats[] = {"XA END %s", "XA ROLLBACK %s", NULL};

static const struct named_query inspections[] = {
    {"activity", "SELECT id, user, command, time, state, LEFT(info, 300) FROM information_schema.processlist "
                 "ORDER BY time DESC"},
    {"locks", "SELECT trx_mysql_thread_id, trx_state, trx_started, trx_requested_lock_id, trx_tables_locked, "
              "trx_rows_locked FROM information_schema.innodb_trx"},
    {"metadata locks", "SELECT owner_thread_id, lock_status, lock_type, object_type, object_name "
                       "FROM performance_schema.metadata_locks"},
    {"engine", "SHOW ENGINE INNODB STATUS"},
    {NULL, NULL},
};

/* Each column is converted, since their collations differ. Under some optimizer settings, a semijoin of two such
 * views takes minutes to plan. */
#define NAMES(column, view, schema)                                                                                    \
    "SELECT CAST(" column " AS BINARY) FROM information_schema." view " WHERE " schema " = DATABASE()"

static const char list_names[] = NAMES("table_name", "tables", "table_schema")                  //
    " UNION " NAMES("column_name", "columns", "table_schema")                                   //
    " AND table_name IN (SELECT /*+ SUBQUERY(MATERIALIZATION) */ table_name"                    //
    " FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'VIEW')" //
    " UNION " NAMES("index_name", "statistics", "table_schema")                                 //
    " UNION " NAMES("constraint_name", "table_constraints", "table_schema")                     //
    " UNION " NAMES("trigger_name", "triggers", "trigger_schema")                               //
    " UNION " NAMES("partition_name", "partitions", "table_schema") " AND partition_name IS NOT NULL";

/* Under a collation that pads or ignores case, literals that differ would be equal, and either could be the answer. */
#define PHRASES(collation)                                                                                             \
    {                                                                                                                  \
        .flavor = FLAVOR__MYSQL, .greeting = "SET NAMES utf8mb4 COLLATE " collation, .open_for_reads = open_for_reads, \
        .open_for_writes = open_for_writes, .abandon_formats = abandon_formats,                                        \
        .rollback_prepared_format = "XA ROLLBACK %s", .list_prepared = "XA RECOVER", .list_names = list_names,         \
        .wait_of = wait_of, .in_hidden_deadlock = in_hidden_deadlock, .inspections = inspections,                      \
    }

const struct phrases mysql_phrases = PHRASES("utf8mb4_0900_bin");
const struct phrases mariadb_phrases = PHRASES("utf8mb4_nopad_bin");
