/* GTID replication on MySQL and MariaDB. A backup is a copy of a frozen server's files, as a volume snapshot would be,
 * and rolls forward through the primary's binary logs. */
#include <string.h>

#include "agent/node/internal.h"
#include "common/files.h"

enum { FUTILE_WAITS = 4, LOG_WINDOW = 64 * 1024 };

/* Columns of SHOW SLAVE STATUS. */
enum {
    IO_RUNNING = 10,
    SQL_RUNNING = 11,
    IO_ERRNO = 34,
    IO_ERROR = 35,
    SQL_ERRNO = 36,
    SQL_ERROR = 37,
    MARIADB_RECEIVED = 43,
    MYSQL_RECEIVED = 51,
};

const char *mysql_words(const struct node *node, struct arena *arena, const char *text)
{
    static const char *const renamed[][2] = {{"CHANGE MASTER", "CHANGE REPLICATION SOURCE"},
                                             {"MASTER", "SOURCE"},
                                             {"SLAVE", "REPLICA"},
                                             {"master", "source"},
                                             {"slave", "replica"}};
    if (node->server->mariadb || node->server->version < 80026)
        return text;
    g_autoptr(GString) modern = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        g_string_replace(modern, renamed[i][0], renamed[i][1], 0);
    return arena_strdup(arena, modern->str);
}

/* `sql` is in the words of MySQL before 8.0.26, which MariaDB keeps. */
static const struct db_result *send_words(struct node *node, const char *sql)
{
    g_autoptr(Arena) arena = arena_new();
    return node_sql(node, "%s", mysql_words(node, arena, sql));
}

static bool prepare_source(struct node *node)
{
    struct error err;
    if (!node->port || node->takes_replicas)
        return true;
    if (!node_sql(node, "DO 1"))
        return false;
    node->takes_replicas = true;
    return (node_make_writable(node, node->admin, &err) || node_fail(node, &err)) &&
           node_sql(node,
                    "CREATE USER IF NOT EXISTS 'replicator'@'127.0.0.1' IDENTIFIED BY '%s'; GRANT REPLICATION SLAVE "
                    "ON *.* TO 'replicator'@'127.0.0.1'",
                    node->cluster->secret);
}

static bool offer_link(G_GNUC_UNUSED struct node *replica)
{
    return true; /* a source takes every replica */
}

static bool point_at(struct node *replica, const struct node *source)
{
    g_autoptr(Arena) arena = arena_new();
    bool mariadb = replica->server->mariadb;
    return send_words(replica, "STOP SLAVE; RESET SLAVE ALL") &&
           (!mariadb || send_words(replica, "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos")) &&
           send_words(replica,
                      arena_printf(arena,
                                   "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %u, MASTER_USER = "
                                   "'replicator', MASTER_PASSWORD = '%s', MASTER_CONNECT_RETRY = 1, MASTER_SSL = 0, %s",
                                   source->port, source->cluster->secret,
                                   mariadb ? "MASTER_USE_GTID = slave_pos, MASTER_SSL_VERIFY_SERVER_CERT = 0"
                                           : "MASTER_AUTO_POSITION = 1, GET_MASTER_PUBLIC_KEY = 1, "
                                             "MASTER_RETRY_COUNT = 86400"));
}

/* A receiver that has lost its source would wait a second before it tried again. */
static bool take_link(struct node *replica)
{
    if (!(replica->link_made ? send_words(replica, "STOP SLAVE IO_THREAD") != NULL
                             : point_at(replica, replica->source)))
        return false;
    replica->link_made = true;
    return (!replica->wants_synchronous || send_words(replica, "SET GLOBAL rpl_semi_sync_slave_enabled = ON")) &&
           send_words(replica, "START SLAVE");
}

static bool cut_link(struct node *replica)
{
    return replica->state != NODE_RUNNING || !replica->link_made || send_words(replica, "STOP SLAVE IO_THREAD");
}

static bool set_synchronous(struct node *source, G_GNUC_UNUSED struct node *const *replicas, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    if (count == 0)
        return send_words(source, "SET GLOBAL rpl_semi_sync_master_enabled = OFF");
    const char *own = source->server->mariadb
                          ? "rpl_semi_sync_master_wait_point = AFTER_SYNC"
                          : arena_printf(arena, "rpl_semi_sync_master_wait_for_slave_count = %zu", count);
    return send_words(source, arena_printf(arena,
                                           "SET GLOBAL %s, GLOBAL rpl_semi_sync_master_timeout = 86400000; SET GLOBAL "
                                           "rpl_semi_sync_master_enabled = ON",
                                           own));
}

static const char *position(struct node *node, struct arena *arena)
{
    char *set =
        node_ask(node, arena, "SELECT @@global.%s", node->server->mariadb ? "gtid_binlog_pos" : "gtid_executed");
    return set ? g_strdelimit(set, "\n", ' ') : NULL;
}

/* Rows that are changed show that a long transaction is under way. But one that waits for a prepared transaction, which
 * only a later one can end, is rolled back and tried again without end. */
static bool note_activity(struct node *replica, struct progress *progress, struct arena *arena)
{
    const struct db_result *prepared =
        (progress->token = position(replica, arena)) ? node_sql(replica, "XA RECOVER") : NULL;
    if (!prepared)
        return false;
    if (prepared->n_rows) {
        g_auto(GStrv) between_waits =
            g_strsplit(server_log_read(replica->log, progress->log_start, LOG_WINDOW, arena), "Lock wait timeout", -1);
        progress->stall = "the applier makes no progress, and a prepared transaction is open";
        progress->hopeless = g_strv_length(between_waits) > FUTILE_WAITS;
        return true;
    }
    const struct db_result *counters = node_sql(
        replica,
        "SHOW GLOBAL STATUS WHERE variable_name IN ('Handler_update', 'Handler_delete', 'Innodb_os_log_written')");
    for (size_t i = 0; counters && i < counters->n_rows; i++)
        progress->token =
            arena_printf(arena, "%s %s=%s", progress->token, counters->rows[i].cells[0], counters->rows[i].cells[1]);
    return counters != NULL;
}

static bool find_applier_error(struct node *replica, struct progress *progress, struct arena *arena)
{
    const struct db_result *status = send_words(replica, "SHOW SLAVE STATUS");
    if (!status || status->n_rows == 0)
        return status != NULL;
    const char *const *cells = status->rows[0].cells;
    bool applier = *cells[SQL_RUNNING] == 'N' && *cells[SQL_ERROR];
    bool source_is_away = replica->source && replica->source->state != NODE_RUNNING;
    if (!applier && (source_is_away || *cells[IO_RUNNING] != 'N' || !*cells[IO_ERROR]))
        return true;
    progress->code = arena_strdup(arena, cells[applier ? SQL_ERRNO : IO_ERRNO]);
    progress->error = arena_strdup(arena, cells[applier ? SQL_ERROR : IO_ERROR]);
    /* The source's own words are quoted, and a signature would mask them. */
    const char *relayed = text_capture(progress->error, "from binary log: '(.*)'", arena);
    if (relayed)
        progress->error = relayed;
    if (!applier || replica->server->mariadb)
        return true;
    /* The coordinator says only that a worker has failed. */
    const char *worker = node_ask(replica, arena,
                                  "SELECT last_error_message FROM performance_schema."
                                  "replication_applier_status_by_worker WHERE last_error_number <> 0");
    const char *cause = worker ? text_capture(worker, "end_log_pos \\d+; ([\\s\\S]*)", arena) : NULL;
    progress->error = cause ? cause : worker && *worker ? worker : progress->error;
    return worker != NULL;
}

static bool progress(struct node *replica, struct progress *progress, struct arena *arena)
{
    const char *wait = replica->server->mariadb ? "MASTER_GTID_WAIT" : "WAIT_FOR_EXECUTED_GTID_SET";
    const char *missed = node_ask(replica, arena, "SELECT %s('%s', 0.2)", wait, progress->position);
    if (!missed)
        return false;
    progress->reached = strcmp(missed, "0") == 0;
    return progress->reached ||
           (note_activity(replica, progress, arena) && find_applier_error(replica, progress, arena));
}

/* Its source is dead, so the receiver gives up by itself once it has read all that was sent. */
static bool promote(struct node *replica)
{
    g_autoptr(Arena) arena = arena_new();
    const struct db_result *status = cut_link(replica) ? send_words(replica, "SHOW SLAVE STATUS") : NULL;
    if (!status)
        return false;
    const char *const *cells = status->n_rows ? status->rows[0].cells : NULL;
    if (cells && (*cells[SQL_RUNNING] == 'Y' || *cells[SQL_ERROR])) {
        char *received = arena_strdup(arena, cells[replica->server->mariadb ? MARIADB_RECEIVED : MYSQL_RECEIVED]);
        if (!node_await_position(replica, g_strdelimit(received, "\n", ' ')))
            return false;
    }
    replica->link_made = false;
    return send_words(replica, "STOP SLAVE; RESET SLAVE ALL");
}

/* MariaDB numbers transactions in one series, and remembers each server's last. */
static bool mariadb_has(const char *state, const char *gtid)
{
    const char *number = strrchr(gtid, '-');
    g_auto(GStrv) known = g_strsplit(state, ",", -1);
    for (char **last = known; number && *last; last++)
        if (strncmp(*last, gtid, (size_t)(number - gtid) + 1) == 0)
            return g_ascii_strtoull(*last + (number - gtid) + 1, NULL, 10) >= g_ascii_strtoull(number + 1, NULL, 10);
    return !number;
}

/* MariaDB's recovery would finish DDL that was under way, and log it under a GTID that the source does not have. */
static bool freeze_for_copy(struct node *node)
{
    if (node->server->mariadb && !node_sql(node, "BACKUP STAGE START; BACKUP STAGE BLOCK_DDL"))
        return false;
    node_freeze(node);
    return true;
}

static void thaw_after_copy(struct node *node)
{
    node_thaw(node);
    node_hang_up(node); /* which ends the backup stage */
}

static bool take(struct node *node, const char *folder, G_GNUC_UNUSED const char *previous)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    if (!freeze_for_copy(node))
        return false;
    bool copied = tree_copy(node->data, arena_printf(arena, "%s/data", folder), &err) &&
                  tree_copy(node->files, arena_printf(arena, "%s/files", folder), &err);
    thaw_after_copy(node);
    return copied || node_fail(node, &err);
}

/* What it has and its source lacks cannot be undone, so it then starts over from a copy of its source. */
static bool rewind_node(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    struct node *source = node->source;
    const char *own = position(node, arena);
    const char *answer = !own ? NULL
                         : node->server->mariadb
                             ? node_ask(source, arena, "SELECT @@gtid_binlog_state")
                             : node_ask(source, arena, "SELECT GTID_SUBSET('%s', @@gtid_executed)", own);
    if (!answer)
        return false;
    if (node->server->mariadb ? mariadb_has(answer, own) : *answer == '1')
        return node_stop(node, STOP_STEP__MODE__FAST);
    node_kill(node, SIGKILL);
    if (!freeze_for_copy(source))
        return false;
    bool cloned = node_clone(node, source->folder);
    thaw_after_copy(source);
    return cloned;
}

const struct replication mysql_replication = {
    .prepare_source = prepare_source,
    .offer_link = offer_link,
    .take_link = take_link,
    .cut_link = cut_link,
    .set_synchronous = set_synchronous,
    .position = position,
    .progress = progress,
    .promote = promote,
    .rewind = rewind_node,
};

static const char *mark(struct node *primary, G_GNUC_UNUSED unsigned number, struct arena *arena)
{
    return position(primary, arena);
}

static bool unpack(struct node *node, const char *const *chain, G_GNUC_UNUSED size_t length)
{
    return node_clone(node, chain[0]);
}

static bool roll_forward(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    struct node *primary = cluster_node(node->cluster, "");
    const char *until = node->server->mariadb ? "master_gtid_pos" : "SQL_AFTER_GTIDS";
    return !*node->restore_point ||
           (control_start(primary, false) && point_at(node, primary) &&
            send_words(node, arena_printf(arena, "START SLAVE UNTIL %s = '%s'", until, node->restore_point)) &&
            node_await_position(node, node->restore_point));
}

const struct backups mysql_backups = {.take = take, .mark = mark, .unpack = unpack, .roll_forward = roll_forward};
