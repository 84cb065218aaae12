#include <poll.h>
#include <string.h>

#include "agent/node/internal.h"
#include "agent/vars/node_pool.h"
#include "common/files.h"
#include "common/message.h"

enum { SETUP_LIMIT_S = 600 };

static const NodeSpec *find_spec(const Scenario *scenario, const char *name)
{
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (strcmp(scenario->nodes[i]->name, name) == 0)
            return scenario->nodes[i];
    return NULL;
}

static const NodeSpec *primary_spec(const Scenario *scenario)
{
    size_t i = 0;
    while (i + 1 < scenario->n_nodes && *scenario->nodes[i]->replicates)
        i++;
    return scenario->nodes[i];
}

/* NULL for the primary. A reduced case may lack the node that a replica names. */
static const NodeSpec *source_spec(const Scenario *scenario, const NodeSpec *spec)
{
    const NodeSpec *named = find_spec(scenario, spec->replicates);
    return spec == primary_spec(scenario) ? NULL : named ? named : primary_spec(scenario);
}

#define INHERIT(arena, heir, own, inherited, field)                                                                    \
    do {                                                                                                               \
        (heir)->field = NULL;                                                                                          \
        (heir)->n_##field = 0;                                                                                         \
        for (size_t i = 0; i < (inherited)->n_##field + (own)->n_##field; i++)                                         \
            ARENA_PUSH(arena, heir, field,                                                                             \
                       i < (inherited)->n_##field ? (inherited)->field[i] : (own)->field[i - (inherited)->n_##field]); \
    } while (0)

static const NodeSpec *with_inheritance(const Scenario *scenario, const NodeSpec *own, const NodeSpec *source,
                                        struct arena *arena)
{
    if (!source)
        return own;
    const NodeSpec *inherited = with_inheritance(scenario, source, source_spec(scenario, source), arena);
    NodeSpec *heir = message_copy(arena, own);
    INHERIT(arena, heir, own, inherited, files);
    INHERIT(arena, heir, own, inherited, init_args);
    INHERIT(arena, heir, own, inherited, environment);
    if (own->logical) {
        INHERIT(arena, heir, own, inherited, setup);
        INHERIT(arena, heir, own, inherited, setup_config);
    }
    return heir;
}

static struct node *add_node(struct cluster *cluster, const NodeSpec *spec, struct error *err)
{
    const struct trial_host *host = cluster->host;
    const struct install *install = host_install(host, spec->install, err);
    const char *logs = arena_printf(cluster->arena, "%s/logs", host->trial_folder);
    struct node *node = install ? node_new(cluster, spec, install, logs, err) : NULL;
    if (!node)
        return NULL;
    ARENA_PUSH(cluster->arena, cluster, nodes, node);
    node->role = spec->logical ? NODE_SUBSCRIBER : *spec->replicates ? NODE_REPLICA : NODE_PRIMARY;
    node->standby = node->role == NODE_REPLICA;
    node->wants_synchronous = spec->synchronous;
    return node_use_template(node, err) && node_make_pool(node, err) ? node : NULL;
}

static bool add_nodes(struct cluster *cluster, struct error *err)
{
    const Scenario *scenario = cluster->spec->scenario;
    cluster->places = arena_alloc(cluster->arena, scenario->n_nodes * sizeof *cluster->places);
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        const NodeSpec *spec = scenario->nodes[i];
        cluster->places[i] =
            add_node(cluster, with_inheritance(scenario, spec, source_spec(scenario, spec), cluster->arena), err);
        if (!cluster->places[i])
            return false;
        if (spec == primary_spec(scenario))
            cluster->primary_place = i;
    }
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        const NodeSpec *source = source_spec(scenario, scenario->nodes[i]);
        cluster->nodes[i]->source = source ? cluster_node(cluster, source->name) : NULL;
        recorder_add_history(cluster->recorder, cluster->nodes[i]->history);
    }
    if (!cluster->demands.restores)
        return true;
    NodeSpec *restored = message_copy(cluster->arena, primary_spec(scenario));
    restored->name = RESTORED_NODE;
    return add_node(cluster, restored, err) != NULL;
}

struct cluster *cluster_new(const TrialSpec *spec, const Case *replayed, const struct trial_host *host,
                            struct recorder *recorder, struct error *err)
{
    struct arena *arena = arena_new();
    struct cluster *cluster = ARENA_NEW(arena, struct cluster);
    *cluster = (struct cluster){.spec = spec,
                                .replayed = replayed,
                                .host = host,
                                .recorder = recorder,
                                .arena = arena,
                                .demands = demands_of(spec->scenario, host->install->server->flavor, arena),
                                .rng = rng_stream(spec->seed, "faults"),
                                .rolls = g_ptr_array_new(),
                                .next_run = spec->first_run};
    pthread_mutex_init(&cluster->lock, NULL);
    uint64_t secret[2];
    arc4random_buf(secret, sizeof secret);
    cluster->secret =
        arena_printf(arena, "Sq-%014" G_GINT64_MODIFIER "x%014" G_GINT64_MODIFIER "x", secret[0] >> 8, secret[1] >> 8);
    if ((spec->scenario->n_nodes > 0 || error_set(err, "the scenario has no nodes")) && add_nodes(cluster, err))
        return cluster;
    cluster_free(cluster);
    return NULL;
}

void cluster_kill(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->n_nodes; i++)
        node_kill(cluster->nodes[i], SIGKILL);
}

void cluster_free(struct cluster *cluster)
{
    cluster_kill(cluster);
    struct error ignored;
    for (size_t i = 0; i < cluster->n_nodes; i++) {
        node_free(cluster->nodes[i]);
        tree_remove(cluster->nodes[i]->folder, &ignored);
    }
    g_ptr_array_unref(cluster->rolls);
    arena_free(cluster->arena);
}

bool node_run_setup(struct node *node, char *const *statements, size_t count)
{
    if (count == 0)
        return true;
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    g_autoptr(Db) db = node_connect(node, &err);
    bool done = db && node_make_writable(node, db, &err);
    for (size_t i = 0; done && i < count; i++)
        done = db_require(db, node_expand(node, statements[i], arena),
                          (uint32_t)(1000 * cluster_seconds(node->cluster, SETUP_LIMIT_S)), &err) ||
               error_wrap(&err, "set-up SQL \"%.200s\"", statements[i]);
    if (!done && !(db && db_alive(db)))
        node_await_crash(node);
    return done || node_fail(node, &err);
}

static bool live_for_setup(struct node *node)
{
    node->overrides = SETTINGS_OF(node->spec, setup_config);
    bool launched = node_configure_and_launch(node);
    node->overrides = (struct settings){0};
    return launched && node_await_ready(node, 1) && node_run_setup(node, node->spec->setup, node->spec->n_setup) &&
           node_stop(node, STOP_STEP__MODE__FAST);
}

static bool provision_root(struct node *node)
{
    return node_clone(node, node->template) && (node->spec->n_setup == 0 || live_for_setup(node));
}

static bool provision_replica(struct node *node, const struct node *primary)
{
    if (primary->spec->n_setup > 0)
        return node_clone(node, primary->folder);
    return node_clone(node, node->flavor->replicas_share_template ? primary->template : node->template);
}

static bool prepare_for_workers(struct node *node)
{
    const Scenario *scenario = node->cluster->spec->scenario;
    if (node->flavor->configured_query && !node_add_capabilities(node, node->flavor->configured_query))
        return false;
    if (node->role == NODE_REPLICA)
        return true;
    struct error err;
    if (!node_run_setup(node, scenario->setup, scenario->n_setup))
        return false;
    g_autoptr(Db) db = node_connect(node, &err);
    return (db && pool_confirm(node->pool, db, &err)) || node_fail(node, &err);
}

bool cluster_boot(struct cluster *cluster)
{
    size_t size = cluster_size(cluster);
    for (size_t i = 0; i < size; i++)
        node_roll(cluster->nodes[i]);
    for (size_t i = 0; i < size; i++)
        if (!cluster->nodes[i]->standby && !provision_root(cluster->nodes[i]))
            return false;
    for (size_t i = 0; i < size; i++)
        if (cluster->nodes[i]->standby && !provision_replica(cluster->nodes[i], cluster_node(cluster, "")))
            return false;
    if (!nodes_start(cluster->nodes, size))
        return false;
    for (size_t i = 0; i < size; i++)
        if (!prepare_for_workers(cluster->nodes[i]))
            return false;
    /* Workers on a replica may need what the set-up SQL made. */
    for (size_t i = 0; i < size && cluster->spec->scenario->n_setup > 0; i++)
        if (cluster->nodes[i]->standby && !cluster_catch_up(cluster, cluster->nodes[i]))
            return false;
    return true;
}

bool cluster_reset(struct cluster *cluster)
{
    const Scenario *scenario = cluster->spec->scenario;
    struct node *primary = cluster_node(cluster, "");
    return primary->spec->n_setup == 0 && primary->state == NODE_RUNNING && primary->flavor->empty_database(primary) &&
           node_run_setup(primary, scenario->setup, scenario->n_setup);
}

void cluster_report(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->n_nodes; i++)
        node_report(cluster->nodes[i]);
}

static void wind_down(struct cluster *cluster)
{
    for (size_t depth = cluster->n_nodes; depth-- > 0;)
        for (size_t i = 0; i < cluster->n_nodes && !recorder_halted(cluster->recorder); i++) {
            struct node *node = cluster->nodes[i];
            if (node->flavor->wind_down && node->state == NODE_RUNNING && node_depth(node) == depth)
                node->flavor->wind_down(node);
        }
}

void cluster_shut_down(struct cluster *cluster)
{
    wind_down(cluster);
    for (size_t i = 0; i < cluster->n_nodes && !recorder_halted(cluster->recorder); i++)
        if (cluster->nodes[i]->life)
            node_begin_stop(cluster->nodes[i], STOP_STEP__MODE__FAST);
    for (size_t i = 0; i < cluster->n_nodes && !recorder_halted(cluster->recorder); i++)
        node_finish_stop(cluster->nodes[i]);
    cluster_report(cluster);
    cluster_kill(cluster);
    cluster_report(cluster);
}

static void keep_node(const struct node *node, const char *folder, bool with_data, struct arena *arena)
{
    /* What cannot be kept, as on a full disk, takes nothing from the findings. */
    struct error ignored;
    const char *kept = arena_printf(arena, "%s/%s", folder, node_name(node));
    const char *traces = node_path(node, arena, "traces");
    if (with_data && folder_make(folder, 0755, &ignored))
        tree_copy(node->folder, kept, &ignored);
    else if (tree_size(traces) > 0 && folder_make(kept, 0700, &ignored))
        tree_copy(traces, arena_printf(arena, "%s/traces", kept), &ignored);
    for (guint i = 0; i < node->core_modules->len; i++) {
        const char *module = node->core_modules->pdata[i];
        const char *copy = arena_printf(arena, "%s/binaries%s", kept, module);
        g_autofree char *parent = g_path_get_dirname(copy);
        if (*module == '/' && folder_make(parent, 0755, &ignored))
            tree_copy(module, copy, &ignored);
    }
}

void cluster_keep(struct cluster *cluster, const char *folder, bool with_data)
{
    for (size_t i = 0; i < cluster->n_nodes; i++)
        if (cluster->nodes[i]->lives > 0)
            keep_node(cluster->nodes[i], folder, with_data, cluster->arena);
}

void cluster_set_hooks(struct cluster *cluster, struct cluster_hooks hooks)
{
    cluster->hooks = hooks;
}

void cluster_upset(struct cluster *cluster, struct node *node, enum upset upset)
{
    if (cluster->hooks.watch)
        watch_upset(cluster->hooks.watch, node, upset);
}

size_t cluster_size(const struct cluster *cluster)
{
    return cluster->spec->scenario->n_nodes;
}

struct node *cluster_node_at(const struct cluster *cluster, size_t index)
{
    return cluster->nodes[index];
}

struct node *cluster_node(const struct cluster *cluster, const char *name)
{
    if (!*name || strcmp(name, "primary") == 0)
        return cluster->places[cluster->primary_place];
    for (size_t i = 0; i < cluster_size(cluster); i++)
        if (strcmp(node_name(cluster->nodes[i]), name) == 0)
            return cluster->places[i];
    return NULL;
}

const ServerInfo *cluster_server(const struct cluster *cluster)
{
    const ServerInfo *oldest = cluster->nodes[cluster->primary_place]->server;
    for (size_t i = 0; i < cluster_size(cluster); i++)
        if (cluster->nodes[i]->server->version < oldest->version)
            oldest = cluster->nodes[i]->server;
    return oldest;
}

bool cluster_published(const struct cluster *cluster)
{
    return cluster->demands.subscribers;
}

double cluster_seconds(const struct cluster *cluster, double seconds)
{
    return host_seconds(cluster->host, seconds);
}

void cluster_add_rolls(struct cluster *cluster, Case *to, struct arena *arena)
{
    pthread_mutex_lock(&cluster->lock);
    for (guint i = 0; i < cluster->rolls->len; i++)
        ARENA_PUSH(arena, to, rolls, message_copy(arena, cluster->rolls->pdata[i]));
    pthread_mutex_unlock(&cluster->lock);
}

bool cluster_sleep(struct cluster *cluster, uint64_t duration_ms)
{
    struct pollfd halt = {recorder_halt_fd(cluster->recorder), POLLIN, 0};
    return TEMP_FAILURE_RETRY(poll(&halt, 1, (int)MIN(duration_ms, G_MAXINT))) == 0;
}
