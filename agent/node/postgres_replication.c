/* PostgreSQL's physical and logical replication, backups and archive. A replica finds its source through the symbolic
 * link `link` in its own folder, so a link is cut or moved with no change of configuration. */
#include <string.h>
#include <unistd.h>

#include "agent/node/internal.h"
#include "common/files.h"

enum { ERROR_PATIENCE_S = 2, ERROR_REPEATS = 5, LOG_WINDOW = 256 * 1024, ARCHIVE_LIMIT_S = 60, POLL_MS = 2 };

static const char *connection_to(const char *folder, const struct node *user, struct arena *arena)
{
    g_autoptr(GString) quoted = g_string_new(folder);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "'", "\\'", 0);
    return arena_printf(arena, "host='%s' port=%u user=%s dbname=" DATABASE " application_name=%s", quoted->str,
                        user->address.port, user->address.user, node_name(user));
}

static const char *link_connection(const struct node *replica, struct arena *arena)
{
    return connection_to(node_path(replica, arena, "link"), replica, arena);
}

static bool archives(const struct node *node)
{
    return node->cluster->demands.marks && node == cluster_node(node->cluster, "");
}

/* The commands run in the data folder, so no path needs quoting. */
struct settings postgres_role_settings(const struct node *node, struct arena *arena)
{
    struct settings settings = {0};
    if (node->standby) {
        settings_add(&settings, arena, "primary_conninfo", "%s", link_connection(node, arena));
        settings_add(&settings, arena, "primary_slot_name", "squall_%zu", node->index);
    }
    if (node->waits_for)
        settings_add(&settings, arena, "synchronous_standby_names", "%s", node->waits_for);
    if (node->cluster->demands.marks)
        settings_add(&settings, arena, "archive_mode", archives(node) ? "on" : "off");
    if (node->cluster->demands.marks && archives(node))
        settings_add(&settings, arena, "archive_command",
                     "cp %%p ../../.archive/part && mv ../../.archive/part ../../.archive/%%f");
    if (node->restore_point) {
        settings_add(&settings, arena, "restore_command", "cp ../../.archive/%%f %%p");
        settings_add(&settings, arena, "recovery_target_name", "%s", node->restore_point);
        settings_add(&settings, arena, "recovery_target_action", "promote");
        settings_add(&settings, arena, "hot_standby", "off");
    }
    return settings;
}

static bool prepare_source(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    return !archives(node) || folder_make(node_expand(node, "{archive_dir}", arena), 0700, &err) ||
           node_fail(node, &err);
}

static bool make_slot(struct node *replica)
{
    return replica->role == NODE_SUBSCRIBER ||
           node_sql(replica->source,
                    "SELECT pg_create_physical_replication_slot(name, true) FROM (SELECT 'squall_%zu'::name) AS "
                    "wanted (name) WHERE name NOT IN (SELECT slot_name FROM pg_replication_slots)",
                    replica->index);
}

static bool offer_link(struct node *replica)
{
    g_autofree char *link = g_build_filename(replica->folder, "link", NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    struct error err;
    if (!make_slot(replica))
        return false;
    if (g_strcmp0(target, replica->source->folder) == 0)
        return true;
    unlink(link);
    return symlink(replica->source->folder, link) == 0 || error_errno(&err, "cannot make %s", link) ||
           node_fail(replica, &err);
}

static bool take_link(G_GNUC_UNUSED struct node *replica)
{
    return true; /* it keeps trying by itself */
}

static bool cut_link(struct node *replica)
{
    g_autofree char *link = g_build_filename(replica->folder, "link", NULL);
    unlink(link);
    return replica->source->state != NODE_RUNNING ||
           node_sql(replica->source,
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'walsender' AND "
                    "application_name = '%s'",
                    node_name(replica));
}

/* The checkpointer is who tells backends that there are standbys to wait for. */
static bool set_synchronous(struct node *source, struct node *const *replicas, size_t count)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s\"%s\"", i ? ", " : "", node_name(replicas[i]));
    source->waits_for = count ? arena_printf(source->cluster->arena, "%zu (%s)", count, names->str) : NULL;
    return postgres_reload(source) && (count == 0 || node_sql(source, "CHECKPOINT"));
}

/* The message's commit flushes it, and every asynchronous commit before it. */
static const char *position(struct node *primary, struct arena *arena)
{
    return node_ask(primary, arena, "SELECT pg_logical_emit_message(true, 'squall', '')");
}

/* An applier that fails is started again, and may then get past a transaction that its source has rolled back. So an
 * error counts once the same one keeps coming back. */
static void find_applier_error(struct node *replica, const char *pattern, struct progress *progress,
                               struct arena *arena)
{
    if (progress->idle_s < cluster_seconds(replica->cluster, ERROR_PATIENCE_S))
        return;
    uint64_t size = server_log_size(replica->log), from = MAX(progress->log_start, size - MIN(size, LOG_WINDOW));
    const char *text = server_log_read(replica->log, from, LOG_WINDOW, arena);
    for (const char *line; !progress->error && (line = text_capture(text, pattern, arena));) {
        unsigned repeats = 0;
        for (const char *at = text; (at = strstr(at, line)); at++)
            repeats++;
        text = strstr(text, line) + strlen(line);
        if (repeats >= ERROR_REPEATS) {
            progress->code = arena_strndup(arena, line, strlen("XX000"));
            progress->error = strstr(line, ":  ") + strlen(":  ");
        }
    }
}

static bool logical_progress(struct node *subscriber, struct progress *progress, struct arena *arena)
{
    progress->reached = !subscriber->cluster->subscribed;
    if (progress->reached)
        return true;
    const char *copying =
        node_ask(subscriber, arena, "SELECT count(*) FROM pg_subscription_rel WHERE srsubstate <> 'r'");
    /* A busy subscriber does not stop to tell its source how far it is. */
    const char *applied =
        copying ? node_ask(subscriber, arena,
                           "SELECT coalesce(string_agg(remote_lsn::text, ' '), '') FROM pg_replication_origin_status")
                : NULL;
    const struct db_result *slot =
        applied ? node_sql(subscriber->source,
                           "SELECT coalesce(max(confirmed_flush_lsn::text), ''), coalesce(bool_or(confirmed_flush_lsn "
                           ">= '%s'), false) FROM pg_replication_slots WHERE slot_name = 'squall_%zu'",
                           progress->position, subscriber->index)
                : NULL;
    if (!slot)
        return false;
    progress->reached = *slot->rows[0].cells[1] == 't' && *copying == '0';
    progress->token = arena_printf(arena, "%s applied and %s confirmed, with %s tables being copied", applied,
                                   slot->rows[0].cells[0], copying);
    /* What a worker with no client says, but for lost connections, conflicts and shortages. */
    find_applier_error(subscriber, "\\] ((?!08|40|53|57|55006)\\w{5} ERROR:  (?!could not (connect|start WAL)).*)",
                       progress, arena);
    return true;
}

static bool progress(struct node *replica, struct progress *progress, struct arena *arena)
{
    if (replica->role == NODE_SUBSCRIBER)
        return logical_progress(replica, progress, arena);
    const struct db_result *replayed = node_sql(
        replica, "SELECT at, at >= '%s' FROM coalesce(pg_last_wal_replay_lsn(), '0/0') AS at", progress->position);
    if (!replayed)
        return false;
    progress->token = arena_strdup(arena, replayed->rows[0].cells[0]);
    progress->reached = *replayed->rows[0].cells[1] == 't';
    find_applier_error(
        replica,
        "\\] (\\w{5} (?:FATAL|LOG):  .*(?:has already been removed|is not in this server's history|forked "
        "off current|is ahead of the WAL flush position|system identifier differs).*)",
        progress, arena);
    return true;
}

/* Waits until `query` gives a row. */
static bool await_row(struct node *node, const char *query, const char *check, const char *what)
{
    g_autoptr(GTimer) waited = g_timer_new();
    const struct db_result *result = NULL;
    while ((result = node_sql(node, "%s", query)) && result->n_rows == 0 && cluster_sleep(node->cluster, POLL_MS))
        if (g_timer_elapsed(waited, NULL) > cluster_seconds(node->cluster, START_LIMIT_S))
            return node_report_hang(node, FINDING_KIND__HANG, check, what);
    return result && result->n_rows > 0;
}

/* pg_promote's own wait counts wake-ups, not time. Until the first checkpoint, a rewind would take the server for one
 * of the old timeline. */
static bool promote(struct node *replica)
{
    return node_sql(replica, "SELECT pg_promote(false) WHERE pg_is_in_recovery()") &&
           await_row(replica, "SELECT 1 WHERE NOT pg_is_in_recovery()", "promote", "finish its promotion") &&
           node_sql(replica, "CHECKPOINT");
}

/* A rewind goes by what was replayed, and would leave the rest to be replayed later, past the fork. */
static bool await_end_of_log(struct node *standby)
{
    return await_row(standby,
                     "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'startup' AND wait_event ~ "
                     "'^Recovery(Wal|Retrieve)'",
                     "recovery", "replay its own log");
}

static bool rewind_node(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    struct node *primary = cluster_node(node->cluster, "");
    struct words command = WORDS(arena, "pg_rewind", "--no-sync", "--target-pgdata", node->data, "--source-server",
                                 arena_printf(arena, "%s options='-c statement_timeout=0 -c lock_timeout=0'",
                                              connection_to(primary->folder, node, arena)));
    return (!node->standby || await_end_of_log(node)) && node_stop(node, STOP_STEP__MODE__FAST) &&
           control_start(primary, false) && make_slot(node) &&
           node_test_tool(node, &command, FINDING_KIND__REPLICATION) && node_copy_files(node, primary->folder) &&
           node_adopt_data(node);
}

const struct replication postgres_replication = {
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

/* The options are drawn once, so that a replay has the same. */
static const char *subscription_options(const struct node *subscriber, struct arena *arena)
{
    struct rng rng = rng_stream(subscriber->cluster->spec->seed, "subscription-%s", node_name(subscriber));
    uint32_t version = MIN(subscriber->server->version, subscriber->source->server->version);
    const char *copy = rng_percent(&rng, 25) ? "true" : "false";
    const char *binary = rng_percent(&rng, 50) ? "true" : "false";
    const char *streaming = ((const char *[]){"off", "on", "parallel"})[rng_below(&rng, version >= 160000 ? 3 : 2)];
    return version < 140000
               ? arena_printf(arena, "copy_data = %s", copy)
               : arena_printf(arena, "copy_data = %s, binary = %s, streaming = %s", copy, binary, streaming);
}

/* Publishes the tables that the subscriber has too. */
bool postgres_subscribe(struct node *subscriber)
{
    g_autoptr(Arena) arena = arena_new();
    size_t index = subscriber->index;
    const char *tables =
        node_ask(subscriber, arena,
                 "SELECT 'FOR TABLE ' || string_agg('ONLY ' || oid::regclass, ', ') FROM pg_class AS c WHERE relkind = "
                 "'r' AND relpersistence = 'p' AND relnamespace::regnamespace::text !~ '^(pg_|information_schema)' AND "
                 "(relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR "
                 "indisreplident)))");
    return tables && node_sql(subscriber->source, "CREATE PUBLICATION squall_%zu %s", index, tables) &&
           node_sql(subscriber->source, "SELECT pg_create_logical_replication_slot('squall_%zu', 'pgoutput')", index) &&
           node_sql(subscriber,
                    "CREATE SUBSCRIPTION squall_%zu CONNECTION %s PUBLICATION squall_%zu WITH (create_slot = false, "
                    "synchronous_commit = local, %s)",
                    index, db_quote_literal(arena, FLAVOR__POSTGRES, link_connection(subscriber, arena)), index,
                    subscription_options(subscriber, arena));
}

bool postgres_unsubscribe(struct node *subscriber)
{
    return node_sql(subscriber, "DROP SUBSCRIPTION squall_%zu", subscriber->index) &&
           node_sql(subscriber->source, "DROP PUBLICATION squall_%zu", subscriber->index);
}

static bool take(struct node *node, const char *folder, const char *previous)
{
    g_autoptr(Arena) arena = arena_new();
    struct words command = WORDS(arena, "pg_basebackup", "--no-sync", "--checkpoint=fast", "--wal-method=stream", "-D",
                                 arena_printf(arena, "%s/data", folder));
    if (previous)
        words_add(&command, "--incremental=%s/data/backup_manifest", previous);
    struct error err;
    return node_test_tool(node, &command, FINDING_KIND__CORRUPTION) &&
           (tree_copy(node->files, arena_printf(arena, "%s/files", folder), &err) || node_fail(node, &err));
}

static const char *mark(struct node *primary, unsigned number, struct arena *arena)
{
    const char *name = arena_printf(arena, "squall_%u", number);
    const char *segment = node_ask(primary, arena, "SELECT pg_walfile_name(pg_create_restore_point('%s'))", name);
    if (!segment || !node_sql(primary, "SELECT pg_switch_wal()"))
        return NULL;
    const char *archived = arena_printf(arena, "%s/%s", node_expand(primary, "{archive_dir}", arena), segment);
    g_autoptr(GTimer) waited = g_timer_new();
    while (access(archived, F_OK) != 0) {
        if (g_timer_elapsed(waited, NULL) > cluster_seconds(primary->cluster, ARCHIVE_LIMIT_S))
            node_report_hang(primary, FINDING_KIND__HANG, "archive", "archive its log");
        if (!cluster_sleep(primary->cluster, POLL_MS))
            return NULL;
    }
    return name;
}

static bool unpack(struct node *node, const char *const *chain, size_t length)
{
    g_autoptr(Arena) arena = arena_new();
    struct words combine = WORDS(arena, "pg_combinebackup", "--no-sync", "--output", node->data);
    for (size_t i = 0; i < length; i++)
        words_add(&combine, "%s/data", chain[i]);
    struct words verify = WORDS(arena, "pg_verifybackup", "--quiet", node->data);
    struct error err;
    bool made = length == 1 ? node_copy_data(node, chain[0])
                            : (tree_remove(node->data, &err) || node_fail(node, &err)) &&
                                  node_test_tool(node, &combine, FINDING_KIND__CORRUPTION);
    return made && (node->server->version < 130000 || node_test_tool(node, &verify, FINDING_KIND__CORRUPTION)) &&
           node_copy_files(node, chain[length - 1]) && node_adopt_data(node);
}

static bool roll_forward(G_GNUC_UNUSED struct node *node)
{
    return true; /* it takes no connections before it is there */
}

const struct backups postgres_backups = {.take = take, .mark = mark, .unpack = unpack, .roll_forward = roll_forward};
