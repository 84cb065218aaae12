/* A session's life and connections. Sending is in session_send.c. */
#include "agent/executor/session.h"

#include <string.h>

#include "agent/check/hang.h"
#include "agent/check/watch.h"
#include "agent/executor/connection_log.h"
#include "agent/executor/tally.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "agent/vars/node_pool.h"

enum { CONNECT_MS = 5000, REFUSED_MS = 20000, ROLLBACK_ATTEMPTS = 3 };

/* All workers' logs together stay under twice this. */
static const uint64_t LOG_BYTES = 1ULL << 30;

struct session *session_new(struct execution *execution, const char *name, const char *place)
{
    struct session *session = g_new(struct session, 1);
    *session = (struct session){.execution = execution,
                                .name = g_strdup(name),
                                .place = g_strdup(place),
                                .housekeeping = g_str_has_prefix(name, "main"),
                                .arena = arena_new(),
                                .text = g_string_new(NULL),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .tally = tally_new(name)};
    if (execution->log_dir) {
        struct error err;
        uint64_t limit = LOG_BYTES / MAX(execution->workload.n_workers, 1);
        session->log = connection_log_open(execution->log_dir, name, limit, &err);
        if (!session->log)
            recorder_error(execution->recorder, "%s", err.message);
    }
    pthread_mutex_lock(&execution->lock);
    g_ptr_array_add(execution->sessions, session);
    pthread_mutex_unlock(&execution->lock);
    return session;
}

void session_free(struct session *session)
{
    session_disconnect(session);
    session_flush_log(session);
    connection_log_close(session->log);
    tally_free(session->tally);
    arena_free(session->loss.arena);
    arena_free(session->arena);
    g_string_free(session->text, TRUE);
    g_free(session->name);
    g_free(session->place);
    g_free(session);
}

bool session_connected(const struct session *session)
{
    return session->db && db_alive(session->db);
}

void session_disconnect(struct session *session)
{
    if (session->watch)
        watch_close(session->watch);
    session->watch = NULL;
    pthread_mutex_lock(&session->lock);
    struct db *db = session->db;
    session->db = NULL;
    pthread_mutex_unlock(&session->lock);
    db_close(db);
}

void session_leave_transaction(struct session *session)
{
    for (int attempt = 0; session_connected(session) && db_in_transaction(session->db); attempt++) {
        if (attempt == ROLLBACK_ATTEMPTS)
            session_disconnect(session);
        else
            session_send_sql(session, "ROLLBACK");
    }
}

/* A toggle may have set a timeout that cuts even this short, and then the next try may be luckier. */
static bool set_up(struct session *session, const char *sql, struct error *err)
{
    struct sent sent = session_send_sql(session, sql);
    if (!sent.rule)
        return true;
    error_set(err, "a connection's set-up failed: %s: %s", sql, sent.answer->message);
    bool passing = sent.rule->class == ERROR_CANCELLED || sent.rule->class == ERROR_CONFLICT;
    if (session_connected(session) && !passing)
        recorder_error(session->execution->recorder, "%s", err->message);
    return false;
}

static bool greet(struct session *session, struct arena *arena, struct error *err)
{
    const struct execution *execution = session->execution;
    if (execution->phrases->greeting && !set_up(session, execution->phrases->greeting, err))
        return false;
    const struct pool *pool = node_pool(session->node);
    struct settings pins = session->housekeeping ? pool_session_pins(pool) : (struct settings){0};
    for (size_t i = 0; i < pins.n_items; i++)
        if (!set_up(session, setting_session_sql(execution->phrases->flavor, pins.items[i], arena), err))
            return false;
    const Scenario *scenario = execution->spec->scenario;
    for (size_t i = 0; i < scenario->n_connection_setup; i++)
        if (!set_up(session, scenario->connection_setup[i], err))
            return false;
    return true;
}

static void restore_toggles(struct session *session, struct arena *arena)
{
    struct script toggles = journal_session_toggles(session->execution->journal, session->name, arena);
    for (size_t i = 0; i < toggles.n_operations && session_connected(session); i++) {
        Operation *toggle = toggles.operations[i];
        toggle->started = recorder_sequence(session->execution->recorder);
        struct sent sent = session_send_sql(session, toggle->statement->sql);
        watch_observe(session->watch, toggle, sent.answer);
    }
}

static void note_refusal(struct session *session, struct node *node, int64_t tried, const struct error *err)
{
    struct execution *execution = session->execution;
    if (node_state(node) != NODE_RUNNING || node_disturbances(node) != session->disturbances) {
        session->refused_since = 0;
        return;
    }
    int64_t now = g_get_monotonic_time();
    if (!session->refused_since)
        session->refused_since = tried;
    if (now - session->refused_since < (int64_t)execution_ms(execution, REFUSED_MS) * 1000 || node_await_crash(node) ||
        execution_halted(execution))
        return;
    if (now - tried < (int64_t)execution_ms(execution, CONNECT_MS) * 1000 / 2) {
        recorder_error(execution->recorder, "%s cannot connect to %s: %s", session->name, node_name(node),
                       err->message);
        return;
    }
    g_autoptr(Arena) arena = arena_new();
    Finding *finding =
        finding_new(arena, FINDING_KIND__HANG, "connect", node_name(node), "a new connection got no answer");
    hang_add_evidence(finding, node, 0, arena);
    hang_report(execution->recorder, finding);
}

bool session_connect(struct session *session)
{
    struct execution *execution = session->execution;
    session_disconnect(session);
    struct node *node = cluster_node(execution->cluster, session->place);
    if (node)
        session->disturbances = node_disturbances(node);
    if (!node || node_state(node) != NODE_RUNNING || execution_halted(execution)) {
        session->refused_since = 0;
        return false;
    }

    struct error err;
    int64_t tried = g_get_monotonic_time();
    struct db *db = db_connect(node_address(node), execution_ms(execution, CONNECT_MS), &err);
    pthread_mutex_lock(&session->lock);
    session->node = node;
    session->db = db;
    pthread_mutex_unlock(&session->lock);

    g_autoptr(Arena) arena = arena_new();
    if (!db || !greet(session, arena, &err)) {
        session_disconnect(session);
        note_refusal(session, node, tried, &err);
        return false;
    }
    session->refused_since = 0;
    session->watch = watch_open(execution->watch, node, session->name);
    restore_toggles(session, arena);
    return session_connected(session);
}

void session_count_verdict(struct session *session, const char *check)
{
    pthread_mutex_lock(&session->lock);
    tally_add_verdict(session->tally, check);
    pthread_mutex_unlock(&session->lock);
}

void session_report(struct session *session, Stats *stats, struct arena *arena)
{
    pthread_mutex_lock(&session->lock);
    tally_report(session->tally, stats, arena);
    pthread_mutex_unlock(&session->lock);
}

void session_flush_log(struct session *session)
{
    struct error err;
    pthread_mutex_lock(&session->lock);
    bool flushed = !session->log || connection_log_flush(session->log, &err);
    pthread_mutex_unlock(&session->lock);
    if (!flushed)
        recorder_error(session->execution->recorder, "%s", err.message);
}
