#include <string.h>
#include <unistd.h>

#include "agent/check/stack.h"
#include "agent/node/internal.h"
#include "agent/vars/history.h"
#include "agent/vars/node_pool.h"
#include "common/files.h"
#include "common/message.h"

enum { CONNECT_LIMIT_S = 30, SQL_LIMIT_S = 90, SQL_ATTEMPTS = 5, RETRY_MS = 5, STACKS_LIMIT = 48 * 1024 };

struct node *node_new(struct cluster *cluster, const NodeSpec *spec, const struct install *install,
                      const char *log_folder, struct error *err)
{
    struct arena *arena = cluster->arena;
    struct node *node = ARENA_NEW(arena, struct node);
    node->cluster = cluster;
    node->spec = spec;
    node->index = cluster->n_nodes;
    node->install = install;
    node->flavor = flavor_of(install->server);
    node->server = message_copy(arena, install->server);
    node->folder = arena_printf(arena, "%s/%s", cluster->host->scratch_folder, spec->name);
    node->data = node_path(node, arena, "data");
    node->files = node_path(node, arena, "files");
    node->address = (struct db_address){.flavor = node->flavor->id, .user = node->flavor->user, .database = DATABASE};
    node->port_holder = node->template_lock = -1;
    node->history = history_new(spec->name);
    node->core_modules = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_init(&node->lock, NULL);
    pthread_cond_init(&node->changed, NULL);

    const struct server_log_setup log = {.path = arena_printf(arena, "%s/%s.log", log_folder, spec->name),
                                         .node = spec->name,
                                         .rules = node->flavor->log_rules,
                                         .patterns = cluster->spec->scenario->log,
                                         .recorder = cluster->recorder,
                                         .heard = node_hear,
                                         .data = node};
    if (folder_make(node->folder, 0700, err) && folder_make(node->files, 0700, err) &&
        folder_make(log_folder, 0755, err) && node->flavor->claim(node, err) &&
        (node->log = server_log_open(&log, err)))
        return node;
    node_free(node);
    return NULL;
}

void node_free(struct node *node)
{
    node_kill(node, SIGKILL);
    life_free(node->crashed_life);
    if (node->log)
        server_log_close(node->log);
    if (node->port_holder >= 0)
        close(node->port_holder);
    if (node->template_lock >= 0)
        close(node->template_lock);
    history_free(node->history);
    g_ptr_array_unref(node->core_modules);
}

const char *node_name(const struct node *node)
{
    return node->spec->name;
}

const ServerInfo *node_server(const struct node *node)
{
    return node->server;
}

const struct db_address *node_address(const struct node *node)
{
    return &node->address;
}

const char *node_data_folder(const struct node *node)
{
    return node->data;
}

const struct pool *node_pool(const struct node *node)
{
    return node->pool;
}

const Probe *node_probe(const struct node *node)
{
    return node->probe;
}

struct history *node_history(const struct node *node)
{
    return node->history;
}

enum node_role node_role(const struct node *node)
{
    return node->role;
}

struct node *node_source(const struct node *node)
{
    return node->source;
}

bool node_synchronous(const struct node *node)
{
    return node->synchronous;
}

enum node_state node_state(const struct node *node)
{
    return node->state;
}

uint32_t node_disturbances(const struct node *node)
{
    return node->disturbances;
}

char *node_log_tail(struct node *node, struct arena *arena)
{
    return server_log_tail(node->log, arena);
}

char *node_stacks(struct node *node, int backend, Finding *finding, struct arena *arena)
{
    pthread_mutex_lock(&node->lock);
    pid_t server = node->life && !node->life->death.exited ? node->life->pid : 0;
    pthread_mutex_unlock(&node->lock);
    if (!server)
        return "";
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) family = subprocess_family(server);
    if (!node->flavor->processes_query)
        backend = 0;
    for (guint i = 0; i < family->len && text->len < STACKS_LIMIT; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        if (!backend || pid == backend)
            stack_of_process(pid, text, pid == backend || pid == server ? finding : NULL, arena);
    }
    return arena_strndup(arena, text->str, MIN(text->len, STACKS_LIMIT));
}

bool node_fail(struct node *node, const struct error *err)
{
    return recorder_error(node->cluster->recorder, "%s: %s", node_name(node), err->message);
}

bool node_report_hang(struct node *node, FindingKind kind, const char *check, const char *what)
{
    if (recorder_halted(node->cluster->recorder))
        return false;
    g_autoptr(Arena) arena = arena_new();
    Finding *finding = finding_new(arena, kind, check, node_name(node), "the server did not %s in time", what);
    finding_add(arena, finding, "log", node_log_tail(node, arena));
    finding_add(arena, finding, "stack", node_stacks(node, 0, NULL, arena));
    return recorder_fatal(node->cluster->recorder, finding);
}

static uint32_t limit_ms(const struct node *node, double seconds)
{
    return (uint32_t)(1000 * cluster_seconds(node->cluster, seconds));
}

/* A standby that is replaying may end any session, also one that is just beginning. */
struct db *node_connect_unpinned(struct node *node, struct error *err)
{
    gint64 deadline = g_get_monotonic_time() + 1000L * limit_ms(node, CONNECT_LIMIT_S);
    struct db *db = NULL;
    while (!(db = db_connect(&node->address, limit_ms(node, CONNECT_LIMIT_S), err)) &&
           strstr(err->message, "conflict with recovery") && g_get_monotonic_time() < deadline &&
           cluster_sleep(node->cluster, RETRY_MS))
        continue;
    return db;
}

struct db *node_connect(struct node *node, struct error *err)
{
    g_autoptr(Db) db = node_connect_unpinned(node, err);
    if (!db || !node->pool)
        return g_steal_pointer(&db);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) sql = g_string_new(NULL);
    struct settings pins = pool_session_pins(node->pool);
    for (size_t i = 0; i < pins.n_items; i++)
        g_string_append_printf(sql, "%s%s", i ? "; " : "", setting_session_sql(node->flavor->id, pins.items[i], arena));
    /* A toggled timeout can strike the very statement that turns it off. */
    for (int attempt = 0; attempt < SQL_ATTEMPTS && db_alive(db); attempt++)
        if (sql->len == 0 || db_require(db, sql->str, limit_ms(node, SQL_LIMIT_S), err))
            return g_steal_pointer(&db);
    return NULL;
}

bool node_make_writable(struct node *node, struct db *db, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct recorder *recorder = node->cluster->recorder;
    struct settings pins = pool_global_pins(node->pool);
    for (size_t i = 0; i < pins.n_items; i++) {
        Toggle *toggle = MESSAGE_NEW(arena, toggle);
        toggle->mechanism = server_wide_mechanism(node->flavor->id);
        toggle->setting = pins.items[i];
        struct toggle_sql sql = toggle_sql(node->flavor->id, toggle, arena);
        size_t change = history_begin(node->history, toggle, recorder_sequence(recorder));
        size_t sent = 0;
        while (sent < sql.count && db_require(db, sql.statements[sent], limit_ms(node, SQL_LIMIT_S), err))
            sent++;
        history_end(node->history, change, sent == sql.count ? CHANGE_MADE : CHANGE_UNKNOWN,
                    recorder_sequence(recorder));
        if (sent < sql.count)
            return false;
    }
    return true;
}

void node_hang_up(struct node *node)
{
    g_clear_pointer(&node->admin, db_close);
}

static bool open_admin(struct node *node, struct error *err)
{
    if (!node->admin && (node->admin = node_connect(node, err)) &&
        !db_require(node->admin, node->flavor->housekeeping_sql, limit_ms(node, SQL_LIMIT_S), err))
        node_hang_up(node);
    return node->admin != NULL;
}

/* A conflict with recovery or with a worker. */
static bool is_transient(const char *code)
{
    return g_strv_contains((const char *[]){"40001", "40P01", "57014", "55006", "1205", "1213", NULL}, code);
}

/* The connection is kept, so it may have been ended long ago; a statement is sent again if so. */
static const struct db_result *send_sql(struct node *node, const char *sql)
{
    struct recorder *recorder = node->cluster->recorder;
    struct error err = {0};
    gint64 deadline = g_get_monotonic_time() + 1000L * limit_ms(node, SQL_LIMIT_S);
    for (int losses = 0; losses < SQL_ATTEMPTS && !recorder_halted(recorder);) {
        if (g_get_monotonic_time() >= deadline) {
            node_report_hang(node, FINDING_KIND__HANG, "housekeeping", "answer Squall's own statement");
            return NULL;
        }
        if (!open_admin(node, &err)) {
            losses++;
            continue;
        }
        const struct db_result *result = db_query(node->admin, sql, limit_ms(node, SQL_LIMIT_S));
        if (result->status == DB_OK)
            return result;
        error_set(&err, "%s (%s)", result->message, result->code);
        if (is_transient(result->code))
            cluster_sleep(node->cluster, RETRY_MS);
        else if (result->status == DB_REFUSED)
            break;
        else
            losses++;
        node_hang_up(node);
    }
    if (!node->admin)
        node_await_crash(node);
    /* The rest of the statement may hold a password. */
    error_wrap(&err, "%.*s", (int)strcspn(sql, "'"), sql);
    node_fail(node, &err);
    return NULL;
}

const struct db_result *node_sql(struct node *node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *sql = g_strdup_vprintf(format, args);
    va_end(args);
    return send_sql(node, sql);
}

char *node_ask(struct node *node, struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const struct db_result *result = send_sql(node, arena_vprintf(arena, format, args));
    va_end(args);
    if (!result)
        return NULL;
    const char *cell = db_first_cell(result);
    return arena_strdup(arena, cell ? cell : "");
}

bool node_send_results(struct node *node, const char *query)
{
    g_autoptr(Arena) arena = arena_new();
    struct words statements = {.arena = arena};
    const struct db_result *result = send_sql(node, query);
    for (size_t i = 0; result && i < result->n_rows; i++)
        words_add(&statements, "%s", result->rows[i].cells[0]);
    for (size_t i = 0; result && i < statements.n_items; i++)
        result = send_sql(node, statements.items[i]);
    return result != NULL;
}

bool node_add_capabilities(struct node *node, const char *query)
{
    struct arena *arena = node->cluster->arena;
    const struct db_result *names = send_sql(node, query);
    for (size_t i = 0; names && i < names->n_rows; i++)
        ARENA_PUSH(arena, node->server, capabilities, arena_strdup(arena, names->rows[i].cells[0]));
    return names != NULL;
}
