#include <inttypes.h>
#include <string.h>

#include "agent/executor/phrases.h"

static enum session_wait wait_of(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    /* The wait event outlasts the grant of a lock, until the backend is scheduled. */
    g_autofree char *sql = g_strdup_printf("SELECT CASE WHEN cardinality(pg_blocking_pids(pid)) > 0 THEN 'lock' "
                                           "ELSE wait_event END FROM pg_stat_get_activity(%" PRIu64 ")",
                                           session_id);
    const char *event = db_first_cell(db_query(db, sql, limit_ms));
    if (g_strcmp0(event, "SyncRep") == 0)
        return WAITS_FOR_REPLICA;
    return g_strcmp0(event, "lock") == 0 ? WAITS_FOR_LOCK : WAITS_FOR_NOTHING;
}

/* VACUUM polls for the lock that lets it truncate, for 5 s, and cannot get it while DDL is queued behind itself. */
static bool in_hidden_deadlock(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT 1 FROM pg_stat_progress_vacuum v WHERE pid = %" PRIu64 " AND phase = 'truncating heap' "
        "AND EXISTS (SELECT FROM pg_locks l WHERE NOT granted AND v.pid = ANY (pg_blocking_pids(l.pid))) "
        "AND NOT EXISTS (SELECT FROM pg_locks l WHERE l.pid = v.pid AND mode = 'AccessExclusiveLock')",
        session_id);
    return db_first_cell(db_query(db, sql, limit_ms));
}

static const char *const open_snapshot[] = {"BEGIN ISOLATION LEVEL REPEATABLE READ", NULL};

static const struct named_query inspections[] = {
    {"activity", "SELECT pid, backend_type, state, wait_event_type, wait_event, clock_timestamp() - query_start, "
                 "left(query, 300) FROM pg_stat_activity ORDER BY query_start"},
    {"locks", "SELECT pid, granted, mode, locktype, relation, transactionid FROM pg_locks "
              "WHERE pid <> pg_backend_pid() OR pid IS NULL ORDER BY granted, pid"},
    {NULL, NULL},
};

#define NO_PARTITION "relname !~ '^w[0-9]+_p[0-9]+$' "

const struct phrases postgres_phrases = {
    .flavor = FLAVOR__POSTGRES,
    .error_aborts = true,
    .undoes_all = true,
    .open_for_reads = open_snapshot,
    .open_for_writes = open_snapshot,
    .rollback_prepared_format = "ROLLBACK PREPARED %s",
    .list_prepared = "SELECT gid FROM pg_prepared_xacts",
    /* A partition that was detached, and then not dropped, keeps copies of its parent's columns and constraints. */
    .list_names = "SELECT relname FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't' "
                  "UNION SELECT attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid "
                  "WHERE attrelid >= 16384 AND relkind IN ('r', 'p') AND relpersistence <> 't' AND " NO_PARTITION
                  "UNION SELECT conname FROM pg_constraint JOIN pg_class c ON c.oid = conrelid "
                  "WHERE conrelid >= 16384 AND " NO_PARTITION
                  "UNION SELECT tgname FROM pg_trigger UNION SELECT stxname FROM pg_statistic_ext "
                  "UNION SELECT proname FROM pg_proc WHERE oid >= 16384",
    .list_invalid_indexes = "SELECT relname, indexrelid::regclass FROM pg_index JOIN pg_class c ON c.oid = indexrelid "
                            "WHERE NOT indisvalid AND relkind = 'i' AND NOT relispartition "
                            "AND indrelid NOT IN (SELECT relid FROM pg_stat_progress_create_index)",
    .wait_of = wait_of,
    .in_hidden_deadlock = in_hidden_deadlock,
    .inspections = inspections,
};
