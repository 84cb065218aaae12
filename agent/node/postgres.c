/* PostgreSQL as a process: its template, its configuration and its log. */
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>

#include "agent/node/internal.h"
#include "common/files.h"

enum { OLDEST = 120000, PORT = 5432, SMART_PATIENCE_S = 1, DEFAULT_SENDERS = 10 };

/* The start of a line, to its SQLSTATE. A client's backend adds its user. */
#define LINE_PREFIX "%m [%p] %e %q%u "
#define STAMP "^\\S+ \\S+ \\S+ \\[\\d+\\] "
#define LINE STAMP "\\w{5} (?:\\w+ )?"

static const struct log_rule log_rules[] = {
    {LOG_HOST, STAMP "53100 (?:\\w+ )?\\w+:  (?<message>.*)"},
    {LOG_HOST, LINE "(?:FATAL|PANIC|LOG):  (?<message>out of memory.*|could not .*: (?:Cannot allocate memory|No space "
                    "left on device|Too many open files in system)|could not fork.*)$"},
    {LOG_READY, LINE "LOG:  database system is ready to accept"},
    {LOG_RECOVERING, LINE "LOG:  redo starts at"},
    {LOG_RESTARTING, LINE "LOG:  (?<message>terminating any other active server processes)"},
    {LOG_DEATH,
     LINE "LOG:  (?<message>[^:]*\\(PID (?<pid>\\d+)\\) (?:was terminated by signal (?<signal>\\d+).*|exited "
          "with exit code (?!1$)\\d+))"},
    {LOG_DOOM, "^(?<message>TRAP: .*)"},
    {LOG_DOOM, LINE "(?<message>PANIC:  .*)"},
    {LOG_FAULT,
     LINE "WARNING:  (?<message>(?:resource was not closed|[\\w ]* leak|leaked |problem in [\\w ]+|detected "
          "write past chunk end|you don't own a lock|snapshot \\w+ still active|registered snapshots seem|"
          "transaction left non-empty SPI stack|page verification failed|page is not marked all-visible|page "
          "containing \\w+ [\\w ]* marked as all-visible).*)"},
    {LOG_DAMAGE, STAMP "XX00[12] (?:ERROR|WARNING):  (?<message>.*)"},
    {LOG_ERROR, STAMP "(?!57P0|08)\\w{5} FATAL:  (?<message>(?!could not connect to the primary|streaming replication "
                      "receiver).*)"},
    {LOG_ERROR, STAMP "(?:22023|42704|42601) LOG:  (?<message>.*)"}, /* in a config file */
    {LOG_PLACE, STAMP "(?!0[01])\\w{5} CONTEXT:  WAL redo at \\S+ for (?<message>\\w+/\\w+)"},
    {0, NULL},
};

static bool read_version(const char *text, ServerInfo *server, struct arena *arena, struct error *err)
{
    server->version_text = text_capture(text, "\\(PostgreSQL\\) (\\d\\S*)", arena);
    if (!server->version_text)
        return error_set(err, "cannot read a version in \"%s\"", text);
    char *rest = NULL;
    server->version = 10000 * (uint32_t)strtoul(server->version_text, &rest, 10);
    server->version += *rest == '.' ? (uint32_t)strtoul(rest + 1, NULL, 10) : 0;
    return server->version >= OLDEST || error_set(err, "PostgreSQL %s is older than 12", server->version_text);
}

static bool supports(const struct demands *demands, const ServerInfo *server, struct error *err)
{
    return !demands->incremental || server->version >= 170000 ||
           error_set(err, "incremental backups need PostgreSQL 17 or later, not %s", server->version_text);
}

static bool can_follow(const ServerInfo *replica, const ServerInfo *source, G_GNUC_UNUSED const struct demands *demands,
                       struct error *err)
{
    return replica->version / 10000 == source->version / 10000 ||
           error_set(err, "a physical replica of PostgreSQL %s cannot be %s; only a logical one can",
                     source->version_text, replica->version_text);
}

static bool claim(struct node *node, G_GNUC_UNUSED struct error *err)
{
    node->address.socket = node->folder;
    node->address.port = PORT;
    return true;
}

static bool initialize(struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct words initdb = WORDS(arena, "initdb", "-D", node->data, "-U", node->address.user, "--auth=trust",
                                "--encoding=UTF8", "--locale=C", "--no-sync", "--data-checksums");
    for (size_t i = 0; i < node->spec->n_init_args; i++)
        words_add(&initdb, "%s", node_expand(node, node->spec->init_args[i], arena));
    /* A standby's limits may not be below those that its data last ran with. */
    struct words single = WORDS(arena, node->install->program, "--single", "-D", node->data, "-F", "-c",
                                "exit_on_error=on", "-c", "max_connections=12", "-c", "max_wal_senders=0", "-c",
                                "max_worker_processes=0", "-c", "max_locks_per_transaction=10", "postgres");
    return node_run_tool(node, &initdb, NULL, err) &&
           node_run_tool(node, &single, "CREATE DATABASE " DATABASE "\n", err);
}

static bool disown(struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *slots = node_path(node, arena, "data/pg_replslot");
    return tree_remove(slots, err) && folder_make(slots, 0700, err) &&
           file_write(node_path(node, arena, "data/postgresql.auto.conf"), "", 0, 0600, err);
}

static struct settings defaults(const struct node *node, struct arena *arena)
{
    uint32_t workers = node->cluster->demands.workers;
    struct settings settings =
        SETTINGS(arena, "deadlock_timeout", "10ms", "dynamic_shared_memory_type", "mmap", "shared_buffers", "64MB",
                 "max_wal_size", "256MB", "max_locks_per_transaction", "128", "max_standby_streaming_delay", "100ms",
                 "jit_above_cost", "-1", "log_checkpoints", "off", "timezone", "GMT", "log_timezone", "GMT");
    settings_add(&settings, arena, "max_connections", "%u", MAX(100, 2 * workers + 30));
    settings_add(&settings, arena, "max_prepared_transactions", "%u", 2 * workers + 10);
    return settings;
}

static struct settings needs(const struct node *node, struct arena *arena)
{
    const struct demands *demands = &node->cluster->demands;
    struct settings settings = {0};
    if (demands->replicas) {
        settings_add(&settings, arena, "hot_standby", "on");
        settings_add(&settings, arena, "wal_retrieve_retry_interval", "50ms");
    }
    if (demands->subscribers || demands->backups || demands->marks)
        settings_add(&settings, arena, "wal_level", demands->subscribers ? "logical" : "replica");
    if (demands->subscribers || demands->backups || demands->nodes > 2) {
        settings_add(&settings, arena, "max_wal_senders", "%u", DEFAULT_SENDERS + 4 * demands->nodes);
        settings_add(&settings, arena, "max_replication_slots", "%u", DEFAULT_SENDERS + 4 * demands->nodes);
    }
    if (demands->synchronous)
        settings_add(&settings, arena, "synchronous_commit", "on");
    if (demands->backups || demands->promotions || demands->rejoins)
        settings_add(&settings, arena, "full_page_writes", "on");
    /* A rewind reads the log back to the last checkpoint before the fork. */
    if (demands->promotions || demands->rejoins) {
        bool by_size = node->server->version >= 130000;
        settings_add(&settings, arena, by_size ? "wal_keep_size" : "wal_keep_segments", by_size ? "1GB" : "64");
        settings_add(&settings, arena, "max_wal_size", "256MB");
    }
    if (demands->incremental)
        settings_add(&settings, arena, "summarize_wal", "on");
    return settings;
}

static bool set_signal_file(const struct node *node, const char *name, bool present, struct error *err)
{
    g_autofree char *path = g_build_filename(node->data, name, NULL);
    return present ? file_write(path, "", 0, 0600, err) : tree_remove(path, err);
}

static bool write_config(struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct settings settings = settings_merge(node->config, postgres_role_settings(node, arena), arena);
    return node_write_settings(node, node_path(node, arena, "data/postgresql.conf"), "", settings, err) &&
           set_signal_file(node, "standby.signal", node->standby, err) &&
           (!node->restore_point || set_signal_file(node, "recovery.signal", true, err));
}

/* These outrank every file, since Squall cannot work without them. */
static void arguments(const struct node *node, struct words *command)
{
    static const char *const fixed[] = {
        "listen_addresses=", "logging_collector=off",  "log_destination=stderr",     ("log_line_prefix=" LINE_PREFIX),
        "lc_messages=C",     "restart_after_crash=on", "log_error_verbosity=default"};
    words_add(command, "-D");
    words_add(command, "%s", node->data);
    words_add(command, "--port=%d", PORT);
    words_add(command, "--unix_socket_directories=\"%s\"", node->folder);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        words_add(command, "--%s", fixed[i]);
}

bool postgres_reload(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    if (!write_config(node, &err))
        return node_fail(node, &err);
    const char *sent = node_ask(node, arena, "SELECT clock_timestamp()");
    if (!sent || !node_sql(node, "SELECT pg_reload_conf()"))
        return false;
    const char *loaded = "";
    while ((loaded = node_ask(node, arena, "SELECT pg_conf_load_time() >= '%s'", sent)) && *loaded != 't')
        cluster_sleep(node->cluster, 1);
    return loaded != NULL;
}

static bool apply(struct node *node, G_GNUC_UNUSED const Setting *setting)
{
    return postgres_reload(node);
}

/* Workers never hang up by themselves, so a smart stop turns into a fast one. */
static bool ask_to_stop(struct node *node, StopStep__Mode mode)
{
    node_hang_up(node);
    if (mode == STOP_STEP__MODE__SMART) {
        node_signal(node, SIGTERM);
        if (node_await_exit(node, SMART_PATIENCE_S))
            return true;
    }
    node_signal(node, mode == STOP_STEP__MODE__IMMEDIATE ? SIGQUIT : SIGINT);
    return true;
}

/* A killed postmaster leaves its System V segment, which its lock file names. */
static void clean_up(const struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    struct error ignored;
    const char *lock_file = node_path(node, arena, "data/postmaster.pid");
    const char *text = file_read(lock_file, NULL, arena, &ignored);
    const char *id = text ? text_capture(text, "\\A(?:.*\\n){6} *\\d+ +(\\d+)$", arena) : NULL;
    struct shmid_ds segment;
    if (id && shmctl((int)strtol(id, NULL, 10), IPC_STAT, &segment) == 0 && segment.shm_cpid == strtol(text, NULL, 10))
        shmctl((int)strtol(id, NULL, 10), IPC_RMID, NULL);
    /* Its pid may be in use again by the next start. */
    tree_remove(lock_file, &ignored);
    tree_remove(node_path(node, arena, ".s.PGSQL.5432.lock"), &ignored);
}

static bool empty_database(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    const char *left = NULL;
    while ((left = node_ask(node, arena,
                            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE backend_type = "
                            "'client backend' AND pid <> pg_backend_pid()")) &&
           *left != '0')
        cluster_sleep(node->cluster, 1);
    return left &&
           node_send_results(node, "SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts UNION ALL "
                                   "SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace WHERE nspname "
                                   "!~ '^pg_' AND nspname <> 'information_schema'") &&
           node_sql(node, "CREATE SCHEMA public");
}

/* From 18, SIGINT orders the checkpointer to close the WAL. It does so under the feet of other processes, and panics.
 */
static int fatal_signal(const ServerInfo *server, const char *kind, int signal)
{
    if (signal == SIGINT && server->version >= 180000 && g_strcmp0(kind, "checkpointer") == 0)
        return SIGQUIT;
    return signal == SIGTERM && g_strcmp0(kind, "startup") == 0 ? SIGTERM : 0;
}

const struct flavor postgres_flavor = {
    .id = FLAVOR__POSTGRES,
    .name = "postgres",
    .programs = (const char *const[]){"postgres", NULL},
    .usual_folders = "/usr/{lib/postgresql/*,pgsql-*,local/pgsql}",
    .build_files = "bin/initdb,lib/*.so*,lib{,64,/*}/{postgresql,pgsql}/*.so,share/{postgresql,pgsql,extension,*.*},"
                   "../../../share/postgresql/[0-9]*/{extension,*.*}",
    .version_options = {"--version"},
    .read_version = read_version,
    .supports = supports,
    .can_follow = can_follow,
    .replicas_share_template = true,
    .user = "postgres",
    .socket_name = ".s.PGSQL.5432",
    .pid_file = "postmaster.pid",
    .auto_conf = "postgresql.auto.conf",
    .housekeeping_sql = "SET synchronous_commit = local; SET client_min_messages = error; SET DateStyle = ISO; SET "
                        "default_transaction_isolation = 'read committed'",
    .capabilities_query = "SELECT name::text FROM pg_available_extensions UNION SELECT 'icu' FROM pg_collation WHERE "
                          "collprovider = 'i' AND collname = 'und-x-icu' UNION SELECT 'lz4' FROM pg_settings WHERE "
                          "name = 'default_toast_compression' AND 'lz4' = ANY (enumvals) ORDER BY 1",
    .processes_query = "SELECT pid, backend_type FROM pg_stat_activity WHERE pid <> pg_backend_pid() ORDER BY 2, 1",
    .process_kinds = (const char *const[]){"archiver",
                                           "autovacuum launcher",
                                           "autovacuum worker",
                                           "background worker",
                                           "background writer",
                                           "checkpointer",
                                           "client backend",
                                           "io worker",
                                           "logical replication apply worker",
                                           "logical replication launcher",
                                           "logical replication parallel worker",
                                           "logical replication tablesync worker",
                                           "logical replication worker",
                                           "parallel worker",
                                           "slotsync worker",
                                           "startup",
                                           "walreceiver",
                                           "walsender",
                                           "walsummarizer",
                                           "walwriter",
                                           NULL},
    .torn_write_settings = (const char *const[]){"full_page_writes", NULL},
    .log_rules = log_rules,
    .recovery_ms = 30,
    .claim = claim,
    .fatal_signal = fatal_signal,
    .initialize = initialize,
    .disown = disown,
    .defaults = defaults,
    .needs = needs,
    .write_config = write_config,
    .arguments = arguments,
    .apply = apply,
    .ask_to_stop = ask_to_stop,
    .clean_up = clean_up,
    .empty_database = empty_database,
    .replication = &postgres_replication,
    .backups = &postgres_backups,
};
