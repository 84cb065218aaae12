/* The checks' own connections, and their reports. */
#include <stdatomic.h>
#include <string.h>

#include "agent/check/hang.h"
#include "agent/check/watch_state.h"

enum { STATEMENT_LIMIT_S = 120, READ_ATTEMPTS = 3 };

/* A prepared transaction may hold a lock for as long as it likes, and that is no hang. */
static const char *const session_setup[] = {
    [FLAVOR__POSTGRES] = "SET lock_timeout = '20s'; SET jit = off; SET max_parallel_workers_per_gather = 0;"
                         "SET default_transaction_isolation = 'read committed'",
    [FLAVOR__MYSQL] = "SET SESSION lock_wait_timeout = 20, innodb_lock_wait_timeout = 20;"
                      "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
};

bool visit_open(struct visit *visit, struct watch *watch, struct node *node, struct arena *arena)
{
    struct error err;
    *visit = (struct visit){.watch = watch, .node = node, .arena = arena};
    if (node_state(node) != NODE_RUNNING || !(visit->db = node_connect(node, &err)))
        return false;
    if (db_require(visit->db, session_setup[db_flavor(visit->db)], visit_limit_ms(visit), &err))
        return true;
    visit_close(visit);
    return false;
}

void visit_close(struct visit *visit)
{
    db_close(g_steal_pointer(&visit->db));
}

uint32_t visit_limit_ms(const struct visit *visit)
{
    return (uint32_t)(cluster_seconds(visit->watch->cluster, STATEMENT_LIMIT_S) * 1000);
}

/* Lock waits, conflicts with recovery, time limits, shutdowns, and a host that lacks memory or disk. */
static bool says_nothing(const char *code)
{
    static const char *const codes[] = {"40001", "40P01", "53100", "53200", "55P03", "57014", "57P01", "57P02", "1021",
                                        "1037",  "1053",  "1205",  "1213",  "1317",  "1927",  "1969",  "3024",  NULL};
    return g_strv_contains(codes, code);
}

static void visit_failed(struct visit *visit, enum check check, const char *sql, const struct db_result *result)
{
    const char *name = watch_check_names[check];
    const char *node = node_name(visit->node);
    struct arena *arena = visit->arena;
    if (node_state(visit->node) != NODE_RUNNING || recorder_halted(visit->watch->recorder))
        return;
    if (result->status == DB_TIMED_OUT) {
        Finding *finding = finding_new(arena, FINDING_KIND__HANG, name, node, "a check's statement got no answer");
        int backend = db_flavor(visit->db) == FLAVOR__POSTGRES ? (int)db_session_id(visit->db) : 0;
        hang_add_evidence(finding, visit->node, backend, arena);
        watch_report(visit->watch, arena, finding, sql, NULL, NULL);
        recorder_halt(visit->watch->recorder);
    } else if (result->status == DB_LOST) {
        node_await_crash(visit->node);
    } else if (!says_nothing(result->code)) {
        Finding *finding = finding_new(arena, FINDING_KIND__CORRUPTION, name, node, "%s", result->message);
        finding->code = arena_strdup(arena, result->code);
        if (*result->detail)
            finding_add(arena, finding, "detail", result->detail);
        watch_report(visit->watch, arena, finding, sql, NULL, NULL);
    }
}

const struct db_result *visit_query(struct visit *visit, enum check check, const char *sql)
{
    if (!db_alive(visit->db))
        return NULL;
    const struct db_result *result = db_query(visit->db, sql, visit_limit_ms(visit));
    if (result->status == DB_OK)
        return result;
    visit_failed(visit, check, sql, result);
    return NULL;
}

GPtrArray *visit_list(struct visit *visit, enum check check, const char *sql)
{
    const struct db_result *result = visit_query(visit, check, sql);
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; result && i < result->n_rows; i++)
        g_ptr_array_add(values, g_strdup(result->rows[i].cells[0]));
    return values;
}

const struct contents *visit_contents(struct visit *visit)
{
    struct contents *contents = &visit->contents;
    for (int attempt = 1; !visit->read && db_alive(visit->db); attempt++) {
        struct error err;
        bool whole = contents_read(visit->db, visit_limit_ms(visit), visit->arena, contents, &err);
        /* A standby cancels a query that is in the way of the primary's autovacuum. */
        visit->read = whole || attempt == READ_ATTEMPTS || strcmp(contents->failure->code, "40001") != 0;
        if (visit->read && !whole)
            visit_failed(visit, CHECK_STRUCTURE, contents->failed_sql, contents->failure);
    }
    return visit->read && !contents->failed_sql ? contents : NULL;
}

void watch_skip(struct watch *watch, enum check check, const char *reason)
{
    if (!atomic_exchange(&watch->skipped[check], true))
        recorder_event(watch->recorder, "SKIPPED", "check", watch_check_names[check], "reason", reason, NULL);
}

void watch_report(struct watch *watch, struct arena *arena, Finding *finding, const char *statement,
                  const char *expected, const char *actual)
{
    if (statement)
        finding_add(arena, finding, "statement", statement);
    if (expected)
        finding_add(arena, finding, "expected", expected);
    if (actual)
        finding_add(arena, finding, "actual", actual);
    recorder_finding(watch->recorder, finding);
}
