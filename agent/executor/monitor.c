#include "agent/executor/monitor.h"

#include <poll.h>
#include <string.h>

#include "agent/check/hang.h"
#include "agent/executor/session.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "agent/vars/node_pool.h"
#include "common/thread.h"

enum {
    TICK_MS = 25,
    STATS_MS = 2000,
    LOOKOUT_MS = 2000,
    CANCEL_AGAIN_MS = 250,

    /* When statements have taken this long, the server is asked whether a few of them are in a deadlock. */
    SUSPECT_MS = 20,
    FEWEST_SUSPECTS = 3,
    MOST_QUESTIONED = 3,

    /* How long a statement may take before it is cancelled. */
    QUERY_MS = 400,
    OTHER_MS = 10000,
    HOUSEKEEPING_MS = 120000,
    REPLAY_FACTOR = 10, /* for one that succeeded when it was recorded */
    WORKERS_PER_FACTOR = 16,
};

/* What is known of a session's overdue statement. */
struct overdue {
    uint64_t sequence;
    struct stall stall;
    int64_t next_cancel;
    bool waits_for_replica;
};

struct monitor {
    struct execution *execution;
    struct background background;
    struct lookouts lookouts;
    GArray *overdue;          /* by session */
    GHashTable *silent_nodes; /* those that have failed to answer in this round */
    size_t questioned;        /* suspects so far, so that each gets its turn */
};

static void close_lookout(void *db)
{
    db_close(db);
}

struct lookouts lookouts_new(struct execution *execution)
{
    return (struct lookouts){execution, g_hash_table_new_full(NULL, NULL, NULL, close_lookout)};
}

void lookouts_clear(struct lookouts *lookouts)
{
    g_hash_table_destroy(lookouts->by_node);
}

struct db *lookout_on(struct lookouts *lookouts, struct node *node)
{
    struct db *db = g_hash_table_lookup(lookouts->by_node, node);
    if (db && db_alive(db))
        return db;
    struct error err;
    uint32_t limit_ms = execution_ms(lookouts->execution, LOOKOUT_MS);
    db = db_connect(node_address(node), limit_ms, &err);
    g_hash_table_replace(lookouts->by_node, node, db);

    g_autoptr(Arena) arena = arena_new();
    struct settings pins = db ? pool_session_pins(node_pool(node)) : (struct settings){0};
    for (size_t i = 0; i < pins.n_items; i++)
        db_stream(db, setting_session_sql(db_flavor(db), pins.items[i], arena), limit_ms, NULL);
    return db;
}

enum session_wait lookout_wait_of(struct lookouts *lookouts, struct node *node, uint64_t session_id)
{
    struct db *db = lookout_on(lookouts, node);
    const struct execution *execution = lookouts->execution;
    return db ? execution->phrases->wait_of(db, session_id, execution_ms(execution, LOOKOUT_MS)) : WAITS_FOR_NOTHING;
}

static bool is_users_own(const Scenario *scenario, const Operation *operation)
{
    for (size_t i = 0; i < scenario->n_actions; i++)
        if (strcmp(scenario->actions[i]->name, operation->action) == 0)
            return true;
    return false;
}

/* Among many workers, a statement spends most of its time waiting for a core. */
static int64_t crowding(const struct execution *execution)
{
    return 1 + (int64_t)execution->workload.n_workers / WORKERS_PER_FACTOR;
}

static int64_t patience_us(const struct session *session)
{
    static const char *const queries[] = {"SELECT",  "WITH",  "INSERT",  "UPDATE", "DELETE", "MERGE",
                                          "REPLACE", "FETCH", "EXECUTE", "MOVE",   NULL};
    const struct execution *execution = session->execution;
    const Operation *operation = session->flight.operation;
    if (session->housekeeping)
        return (int64_t)execution_ms(execution, HOUSEKEEPING_MS) * 1000;
    bool brief = operation && !operation->watched && !operation->toggle &&
                 sql_begins_with(session->flight.sql, queries) && !is_users_own(execution->spec->scenario, operation);
    int64_t factor = crowding(execution);
    if (brief && execution->replaying && !g_ascii_isdigit(*operation->result))
        factor *= REPLAY_FACTOR;
    return (int64_t)execution_ms(execution, brief ? QUERY_MS : OTHER_MS) * 1000 * factor;
}

static bool has_synchronous_replica(const struct cluster *cluster)
{
    for (size_t i = 0; i < cluster_size(cluster); i++)
        if (node_synchronous(cluster_node_at(cluster, i)))
            return true;
    return false;
}

/* A commit that is cancelled while it waits for a replica reports a success that the replica may lack. */
static void cancel(struct monitor *monitor, struct session *session, struct overdue *overdue)
{
    struct execution *execution = monitor->execution;
    if (g_hash_table_contains(monitor->silent_nodes, session->node))
        return;
    uint64_t id = db_session_id(session->db);
    struct db *lookout = lookout_on(&monitor->lookouts, session->node);
    overdue->waits_for_replica = lookout && has_synchronous_replica(execution->cluster) &&
                                 lookout_wait_of(&monitor->lookouts, session->node, id) == WAITS_FOR_REPLICA;
    lookout = g_hash_table_lookup(monitor->lookouts.by_node, session->node);
    if (lookout && !overdue->waits_for_replica)
        db_cancel(lookout, id, execution_ms(execution, LOOKOUT_MS));
    if (!lookout || !db_alive(lookout))
        g_hash_table_add(monitor->silent_nodes, session->node);
    overdue->next_cancel = g_get_monotonic_time() + (int64_t)execution_ms(execution, CANCEL_AGAIN_MS) * 1000;
}

/* Whether a step, and not the server, is why no answer comes. */
static bool held_by_step(const struct session *session)
{
    return node_state(session->node) != NODE_RUNNING ||
           (node_role(session->node) == NODE_PRIMARY && !execution_can_commit(session->execution));
}

/* Under the session's lock. Returns why its statement hangs, or NULL. */
static const char *examine(struct monitor *monitor, struct session *session, struct overdue *overdue)
{
    struct execution *execution = monitor->execution;
    int64_t now = g_get_monotonic_time();
    int64_t age = now - session->flight.since;
    if (age < (int64_t)execution_ms(execution, QUERY_MS) * 1000)
        return NULL;
    if (held_by_step(session)) {
        *overdue = (struct overdue){0};
        if (execution->winding_down)
            db_abort(session->db);
        return NULL;
    }
    struct process_sample sample = process_sample(db_process_id(session->db));
    if (age < patience_us(session) && sample.state != 'T')
        return NULL;

    double seconds = (double)now / G_USEC_PER_SEC / execution->time_scale;
    sample.cpu_s /= execution->time_scale;
    if (overdue->sequence != session->flight.sequence)
        *overdue = (struct overdue){.sequence = session->flight.sequence, .stall = stall_begin(seconds, sample)};
    if (now >= overdue->next_cancel && sample.state != 'T')
        cancel(monitor, session, overdue);
    return stall_judge(&overdue->stall, seconds, sample, overdue->waits_for_replica);
}

static void watch_over(struct monitor *monitor, struct session *session, struct overdue *overdue)
{
    struct execution *execution = monitor->execution;
    g_autoptr(Arena) arena = NULL;
    Finding *hang = NULL;
    pthread_mutex_lock(&session->lock);
    struct node *node = session->node;
    int backend = 0;
    bool stopped = false;
    const char *reason = NULL;
    if (session->flight.sql && execution_halted(execution))
        db_abort(session->db);
    else if (session->flight.sql)
        reason = examine(monitor, session, overdue);
    else if (session->db && node_state(node) == NODE_STOPPING)
        db_abort(session->db); /* a smart shutdown waits for clients to leave */
    if (reason) {
        arena = arena_new();
        hang = finding_new(arena, FINDING_KIND__HANG, "statement", node_name(node), "%s", reason);
        flight_describe(&session->flight, hang, arena);
        stopped = process_sample(db_process_id(session->db)).state == 'T';
        backend = execution->phrases->flavor == FLAVOR__POSTGRES ? db_process_id(session->db) : 0;
    }
    pthread_mutex_unlock(&session->lock);
    if (hang) {
        hang_add_evidence(hang, node, backend, arena);
        if (stopped)
            hang->n_frames = 0; /* where a signal caught it says nothing */
        hang_report(execution->recorder, hang);
    }
}

/* Under the session's lock. */
static bool is_suspect(const struct session *session, int64_t now)
{
    return session->flight.sql && !session->housekeeping &&
           now - session->flight.since >=
               (int64_t)execution_ms(session->execution, SUSPECT_MS) * 1000 * crowding(session->execution) &&
           !held_by_step(session);
}

/* Whether it was in a deadlock, and is now cancelled. */
static bool question(struct monitor *monitor, struct session *session)
{
    uint32_t limit_ms = execution_ms(monitor->execution, LOOKOUT_MS);
    pthread_mutex_lock(&session->lock);
    bool askable =
        is_suspect(session, g_get_monotonic_time()) && !g_hash_table_contains(monitor->silent_nodes, session->node);
    struct db *lookout = askable ? lookout_on(&monitor->lookouts, session->node) : NULL;
    uint64_t id = lookout ? db_session_id(session->db) : 0;
    bool cancelled = lookout && monitor->execution->phrases->in_hidden_deadlock(lookout, id, limit_ms) &&
                     db_cancel(lookout, id, limit_ms);
    if (askable && !(lookout && db_alive(lookout)))
        g_hash_table_add(monitor->silent_nodes, session->node);
    pthread_mutex_unlock(&session->lock);
    return cancelled;
}

/* Every worker soon queues behind such a deadlock, and only a time limit would end it. */
static void break_hidden_deadlock(struct monitor *monitor)
{
    struct execution *execution = monitor->execution;
    if (execution->replaying || execution_halted(execution))
        return;
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    int64_t now = g_get_monotonic_time();
    struct session *session;
    for (size_t i = 0; (session = execution_session(execution, i)); i++) {
        pthread_mutex_lock(&session->lock);
        if (is_suspect(session, now))
            g_ptr_array_add(suspects, session);
        pthread_mutex_unlock(&session->lock);
    }
    for (int i = 0; suspects->len >= FEWEST_SUSPECTS && i < MOST_QUESTIONED; i++)
        if (question(monitor, suspects->pdata[monitor->questioned++ % suspects->len]))
            return;
}

static gboolean is_down(void *node, void *db, void *unused)
{
    (void)db;
    (void)unused;
    return node_state(node) != NODE_RUNNING;
}

/* False once the monitor is to stop. */
static bool await_tick(struct monitor *monitor)
{
    struct execution *execution = monitor->execution;
    struct pollfd events[] = {{.fd = monitor->background.stop, .events = POLLIN},
                              {.fd = recorder_halt_fd(execution->recorder), .events = POLLIN}};
    int64_t before = g_get_monotonic_time();
    poll(events, execution_halted(execution) ? 1 : 2, TICK_MS);
    /* Squall itself was suspended, and most likely the servers with it. */
    if (g_get_monotonic_time() - before > G_USEC_PER_SEC)
        g_array_set_size(monitor->overdue, 0);
    return !events[0].revents;
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    struct execution *execution = monitor->execution;
    int64_t stats_period = (int64_t)STATS_MS * 1000 * crowding(execution);
    int64_t next_stats = g_get_monotonic_time() + stats_period;
    while (await_tick(monitor)) {
        bool stats_due = g_get_monotonic_time() >= next_stats;
        g_hash_table_remove_all(monitor->silent_nodes);
        g_hash_table_foreach_remove(monitor->lookouts.by_node, is_down, NULL);
        struct session *session;
        for (guint i = 0; (session = execution_session(execution, i)); i++) {
            if (i == monitor->overdue->len)
                g_array_set_size(monitor->overdue, i + 1);
            watch_over(monitor, session, &g_array_index(monitor->overdue, struct overdue, i));
            if (stats_due)
                session_flush_log(session);
        }
        break_hidden_deadlock(monitor);
        if (stats_due) {
            execution_record_stats(execution);
            next_stats = g_get_monotonic_time() + stats_period;
        }
    }
    return NULL;
}

struct monitor *monitor_start(struct execution *execution)
{
    struct monitor *monitor = g_new(struct monitor, 1);
    *monitor = (struct monitor){.execution = execution,
                                .lookouts = lookouts_new(execution),
                                .overdue = g_array_new(FALSE, TRUE, sizeof(struct overdue)),
                                .silent_nodes = g_hash_table_new(NULL, NULL)};
    background_start(&monitor->background, run, monitor);
    return monitor;
}

void monitor_stop(struct monitor *monitor)
{
    background_stop(&monitor->background);
    lookouts_clear(&monitor->lookouts);
    g_array_unref(monitor->overdue);
    g_hash_table_destroy(monitor->silent_nodes);
    g_free(monitor);
}
