/* MySQL and MariaDB as a process: the template, the configuration and the log. */
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/node/internal.h"
#include "common/files.h"

enum { OLDEST_MYSQL = 80000, OLDEST_MARIADB = 100600, KILL_ROUNDS = 50, KILL_LIMIT_MS = 60000 };

#define OTHER_SESSIONS                                                                                                 \
    "SELECT id FROM information_schema.processlist WHERE user IN ('root', 'replicator') AND id <> connection_id()"

/* InnoDB counts through a rollback in the background, with no line ends, so any line may follow the count. */
#define AFTER_PROGRESS "^(?:InnoDB: Progress in percents:)?[ \\d]*?"
/* The time, the thread and the level; then MySQL's code and subsystem. */
#define LEVEL(level)                                                                                                   \
    AFTER_PROGRESS "\\d{4}-\\d\\d-\\d\\d[T ] ?\\S+ \\d+ \\[" level "\\] (?:\\[MY-\\d+\\] \\[\\w+\\] )?+"

static const struct log_rule log_rules[] = {
    {LOG_HOST,
     LEVEL("(?:ERROR|Warning)") "(?<message>(?!.*[Qq]uery).*(?:No space left on device|Disk is full|Cannot "
                                "allocate memory|Out of memory|Can't create thread|error (?:number )?28\\b).*)"},
    {LOG_READY, LEVEL("(?:System|Note)") "(?!X Plugin).*: ready for connections"},
    {LOG_RECOVERING, LEVEL("(?:System|Note)") "InnoDB(?: initialization has started|: Starting crash recovery)"},
    {LOG_DOOM, "^[\\w: -]+ (?:-|\\[ERROR\\]) (?<message>\\S+ got signal (?<signal>\\d+))"},
    {LOG_DOOM, LEVEL("ERROR") "(?<message>Assertion failure.*|\\[FATAL\\].*)"},
    {LOG_DOOM, "^(?:[\\d: -]+0x\\w+ +)?(?<message>InnoDB: (?:Assertion failure|Failing assertion).*)"},
    {LOG_CULPRIT, "^Connection ID \\(thread ID\\): (?<pid>\\d+)"},
    {LOG_DAMAGE,
     LEVEL("(?:ERROR|Warning)") "(?<message>(?:InnoDB: )?(?:Record in index .* was not found on|Index .* is "
                                "corrupted|Flagged corruption|index records in a wrong order|[Tt]ried to "
                                "purge|Unable to find a record to delete-mark|Clustered record for sec rec "
                                "not found|Apparent corruption|Corruption of an index tree|Cannot find index "
                                ".* in InnoDB index).*)"},
    {LOG_FAULT, "^Warning: (?<message>(?:Memory not freed|Internal memory accounting error).*)"},
    {LOG_ERROR, LEVEL("ERROR") "(?<message>(?!Aborting|Can't find error-message file).*)"},
    {0, NULL},
};

static bool read_version(const char *text, ServerInfo *server, struct arena *arena, struct error *err)
{
    server->version_text = text_capture(text, "Ver (\\d+\\.\\d+\\.\\d+\\S*)", arena);
    if (!server->version_text)
        return error_set(err, "cannot read a version in \"%s\"", text);
    char *part = server->version_text;
    for (int i = 0; i < 3; i++, part++)
        server->version = 100 * server->version + (uint32_t)strtoul(part, &part, 10);
    server->mariadb = strstr(text, "MariaDB") != NULL;
    return server->version >= (server->mariadb ? OLDEST_MARIADB : OLDEST_MYSQL) ||
           error_set(err, "%s is older than MySQL 8.0 and MariaDB 10.6", server->version_text);
}

static bool supports(const struct demands *demands, const ServerInfo *server, struct error *err)
{
    if (demands->subscribers)
        return error_set(err, "logical subscribers need PostgreSQL");
    if (demands->incremental)
        return error_set(err, "incremental backups need PostgreSQL 17 or later");
    if (demands->process_kills)
        return error_set(err, "killing one of a server's processes needs PostgreSQL");
    return !server->mariadb || demands->synchronous <= 1 ||
           error_set(err, "MariaDB cannot wait for more than one synchronous replica");
}

static bool can_follow(const ServerInfo *replica, const ServerInfo *source, const struct demands *demands,
                       struct error *err)
{
    if (replica->mariadb != source->mariadb || replica->version < source->version)
        return error_set(err, "%s cannot replicate %s", replica->version_text, source->version_text);
    return replica->version == source->version || !demands->promotions ||
           error_set(err, "after a promotion, %s could not replicate %s", source->version_text, replica->version_text);
}

static bool has_replicas(const struct node *node)
{
    return node->cluster->demands.replicas || node->cluster->demands.marks;
}

/* The port stays bound, though not listening, so that nobody takes it between the server's lives. */
static bool claim(struct node *node, struct error *err)
{
    node->address.socket = node_path(node, node->cluster->arena, node->flavor->socket_name);
    if (!has_replicas(node))
        return true;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    node->port_holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (node->port_holder < 0 || bind(node->port_holder, (struct sockaddr *)&address, length) != 0 ||
        setsockopt(node->port_holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        getsockname(node->port_holder, (struct sockaddr *)&address, &length) != 0)
        return error_errno(err, "cannot get a port on 127.0.0.1");
    node->port = ntohs(address.sin_port);
    return true;
}

static const char *collation(const struct node *node)
{
    return node->server->mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
}

static const char *redo_size_name(const struct node *node)
{
    return !node->server->mariadb && node->server->version >= 80030 ? "innodb_redo_log_capacity"
                                                                    : "innodb_log_file_size";
}

static const char *create_database(const struct node *node, struct arena *arena)
{
    return arena_printf(arena, "CREATE DATABASE " DATABASE " COLLATE %s", collation(node));
}

/* Only root on the socket may come in without a password. */
static bool initialize(struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    bool mariadb = node->server->mariadb;
    const char *script = node_path(node, arena, "init.sql");
    const char *sql =
        arena_printf(arena, "%s;\n%s", create_database(node, arena),
                     mariadb ? "DELETE FROM mysql.global_priv WHERE host <> 'localhost' OR user = '';\n" : "");
    struct words command = WORDS(arena, mariadb ? "mariadb-install-db" : node->install->program, "--no-defaults");
    words_add(&command, "--basedir=%s", node->install->folder);
    words_add(&command, "--datadir=%s", node->data);
    words_add(&command, "--%s=%s", mariadb ? "extra-file" : "init-file", script);
    words_add(&command, mariadb ? "--auth-root-authentication-method=normal" : "--initialize-insecure");
    words_add(&command, mariadb ? "--skip-test-db" : "--skip-log-bin");
    words_add(&command, mariadb ? "--force" : "--secure-file-priv=NULL");
    words_add(&command, "--%s=32M", redo_size_name(node));
    words_add(&command, "--innodb-use-native-aio=OFF");
    for (size_t i = 0; i < node->spec->n_init_args; i++)
        words_add(&command, "%s", node_expand(node, node->spec->init_args[i], arena));
    return file_write(script, sql, -1, 0600, err) && node_run_tool(node, &command, NULL, err);
}

static bool disown(struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return tree_remove(node_path(node, arena, "data/auto.cnf"), err) &&
           tree_remove(node_path(node, arena, "data/mysqld-auto.cnf"), err);
}

static struct settings defaults(const struct node *node, struct arena *arena)
{
    struct settings settings =
        SETTINGS(arena, "character_set_server", "utf8mb4", "collation_server", collation(node), "default_time_zone",
                 "+00:00", "performance_schema", "OFF", "event_scheduler", "OFF", "innodb_lock_wait_timeout", "1",
                 "lock_wait_timeout", "10", "innodb_use_native_aio", "OFF", "innodb_buffer_pool_dump_at_shutdown",
                 "OFF", "innodb_buffer_pool_load_at_startup", "OFF", "log_bin_trust_function_creators", "ON",
                 redo_size_name(node), "32M");
    settings_add(&settings, arena, "max_connections", "%u", MAX(151, 2 * node->cluster->demands.workers + 30));
    /* A build that was moved after it was made may look for its plugins elsewhere. */
    const char *plugins = arena_printf(arena, "%s/lib/plugin/", node->install->folder);
    if (g_file_test(plugins, G_FILE_TEST_IS_DIR))
        settings_add(&settings, arena, "plugin_dir", "%s", plugins);
    if (!node->server->mariadb) {
        settings_add(&settings, arena, "secure_file_priv", "NULL");
        settings_add(&settings, arena, "innodb_buffer_pool_in_core_file", "OFF");
    }
    return settings;
}

static struct settings needs(const struct node *node, struct arena *arena)
{
    const struct demands *demands = &node->cluster->demands;
    struct settings settings = {0};
    /* Else a crash, or a snapshot, leaves InnoDB behind its own binary log. */
    if (demands->backups || (demands->replicas && (demands->kills || demands->rejoins)))
        settings_add(&settings, arena, "innodb_flush_log_at_trx_commit", "1");
    if (!has_replicas(node))
        return settings;
    settings_add(&settings, arena, "binlog_format", "ROW");
    settings_add(&settings, arena, "relay_log_recovery", "ON");
    settings_add(&settings, arena, mysql_words(node, arena, "log_slave_updates"), "ON");
    settings_add(&settings, arena, mysql_words(node, arena, "slave_transaction_retries"), "1000");
    if (!node->server->mariadb) {
        settings_add(&settings, arena, "gtid_mode", "ON");
        settings_add(&settings, arena, "enforce_gtid_consistency", "ON");
    }
    return settings;
}

static bool write_config(struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return folder_make(node_path(node, arena, "tmp"), 0700, err) &&
           node_write_settings(node, node_path(node, arena, "my.cnf"), "[mysqld]\n", node->config, err);
}

/* These outrank the file, since Squall cannot work without them. */
static void arguments(const struct node *node, struct words *command)
{
    const struct demands *demands = &node->cluster->demands;
    words_add(command, "--defaults-file=%s/my.cnf", node->folder);
    words_add(command, "--basedir=%s", node->install->folder);
    words_add(command, "--datadir=%s", node->data);
    words_add(command, "--tmpdir=%s/tmp", node->folder);
    words_add(command, "--socket=%s", node->address.socket);
    words_add(command, "--pid-file=%s/%s", node->data, node->flavor->pid_file);
    words_add(command, "--server-id=%zu", node->index + 1);
    words_add(command, "--skip-log-error");
    words_add(command, "--skip-name-resolve");
    words_add(command, "--core-file");
    if (!node->server->mariadb)
        words_add(command, "--loose-mysqlx=OFF");
    /* Recovery has more to do with a binary log. */
    if (has_replicas(node) || demands->kills)
        words_add(command, "--log-bin=binlog");
    else if (!settings_get(node->config, "log_bin"))
        words_add(command, "--skip-log-bin");
    if (!node->port) {
        words_add(command, "--skip-networking");
        return;
    }
    words_add(command, "--bind-address=127.0.0.1");
    words_add(command, "--port=%u", node->port);
    words_add(command, "--relay-log=relay");
    words_add(command, "%s", mysql_words(node, command->arena, "--skip-slave-start"));
    if (demands->synchronous && !node->server->mariadb)
        words_add(command, "%s",
                  mysql_words(node, command->arena, "--plugin-load-add=semisync_master.so;semisync_slave.so"));
}

static bool apply(struct node *node, const Setting *setting)
{
    g_autoptr(Arena) arena = arena_new();
    Toggle toggle = TOGGLE__INIT;
    toggle.mechanism = MECHANISM__GLOBAL;
    toggle.setting = (Setting *)setting;
    return node_sql(node, "%s", toggle_sql(FLAVOR__MYSQL, &toggle, arena).statements[0]);
}

/* A stale lock names a pid that may be in use again. */
static void clean_up(const struct node *node)
{
    g_autofree char *lock = g_strconcat(node->address.socket, ".lock", NULL);
    remove(lock);
}

/* A session may end by itself just before its KILL. */
static bool end_sessions(struct node *node)
{
    for (int round = 0; round < KILL_ROUNDS; round++) {
        const struct db_result *sessions = node_sql(node, OTHER_SESSIONS);
        if (!sessions || sessions->n_rows == 0)
            return sessions != NULL;
        g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
        for (size_t i = 0; i < sessions->n_rows; i++)
            g_array_append_vals(ids, &(uint64_t){g_ascii_strtoull(sessions->rows[i].cells[0], NULL, 10)}, 1);
        for (guint i = 0; i < ids->len; i++)
            db_terminate(node->admin, g_array_index(ids, uint64_t, i), KILL_LIMIT_MS);
        cluster_sleep(node->cluster, (uint64_t)round);
    }
    return true;
}

/* The server sleeps for seconds if it has a session left to kill, Squall's own included. So they go first, unless one
 * is at work and can meet the shutdown. */
static bool ask_to_stop(struct node *node, StopStep__Mode mode)
{
    g_autoptr(Arena) arena = arena_new();
    if (mode != STOP_STEP__MODE__FAST &&
        !node_sql(node, "SET GLOBAL innodb_fast_shutdown = %d", mode == STOP_STEP__MODE__SMART ? 0 : 2))
        return false;
    const char *at_work = node_ask(node, arena, OTHER_SESSIONS " AND command <> 'Sleep'");
    if (!at_work || (!*at_work && !end_sessions(node)))
        return false;
    node_hang_up(node);
    node_await_lull(node);
    node_signal(node, SIGTERM);
    return true;
}

static bool wind_down(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    return (!node->link_made || node_sql(node, "%s", mysql_words(node, arena, "STOP SLAVE"))) && end_sessions(node);
}

static bool empty_database(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    if (!end_sessions(node))
        return false;
    for (const struct db_result *prepared; (prepared = node_sql(node, "XA RECOVER")) && prepared->n_rows;)
        node_sql(node, "XA ROLLBACK %s", db_quote_literal(arena, FLAVOR__MYSQL, prepared->rows[0].cells[3]));
    return node_sql(node, "DROP DATABASE " DATABASE "; %s; USE " DATABASE, create_database(node, arena));
}

const struct flavor mysql_flavor = {
    .id = FLAVOR__MYSQL,
    .name = "mysql",
    .programs = (const char *const[]){"mariadbd", "mysqld", NULL},
    .usual_folders = "/usr{,/local/mysql}",
    .build_files = "lib/{*.so*,private,plugin},lib{,64}/{mysql,mariadb}/plugin,share/{mysql*,mariadb*,*.sql,english}",
    .version_options = {"--no-defaults", "--version"},
    .read_version = read_version,
    .supports = supports,
    .can_follow = can_follow,
    .user = "root",
    .socket_name = "mysql.sock",
    .pid_file = "mysqld.pid",
    .auto_conf = "mysqld-auto.cnf",
    .housekeeping_sql = "SET SESSION sql_log_bin = 0, lock_wait_timeout = 3600",
    .capabilities_query = "SELECT lower(engine) FROM information_schema.engines WHERE support IN ('YES', 'DEFAULT') "
                          "ORDER BY 1",
    .configured_query = "SELECT 'encryption' FROM information_schema.plugins WHERE plugin_status = 'ACTIVE' AND "
                        "plugin_type IN ('KEYRING', 'ENCRYPTION') /*!80024 UNION SELECT 'encryption' FROM "
                        "performance_schema.keyring_component_status WHERE status_value = 'Active' */ LIMIT 1",
    .torn_write_settings = (const char *const[]){"innodb_doublewrite", NULL},
    .log_rules = log_rules,
    .recovery_ms = 300,
    .claim = claim,
    .initialize = initialize,
    .disown = disown,
    .defaults = defaults,
    .needs = needs,
    .write_config = write_config,
    .arguments = arguments,
    .apply = apply,
    .wind_down = wind_down,
    .ask_to_stop = ask_to_stop,
    .clean_up = clean_up,
    .empty_database = empty_database,
    .replication = &mysql_replication,
    .backups = &mysql_backups,
};
