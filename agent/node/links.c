/* Replication between a cluster's nodes: starting them in order, catching up, and failing over. */
#include <string.h>

#include "agent/check/hang.h"
#include "agent/node/internal.h"

enum { STALL_LIMIT_S = 60, CATCH_UP_LIMIT_S = 300, LONGEST_POLL_MS = 16 };

size_t node_depth(const struct node *node)
{
    return node->source ? 1 + node_depth(node->source) : 0;
}

static bool can_link(const struct node *replica)
{
    const struct node *source = replica->source;
    return source && source->state == NODE_RUNNING && !replica->cut;
}

static bool link_running(struct node *replica)
{
    const struct replication *replication = replica->flavor->replication;
    return replica->state != NODE_RUNNING || !can_link(replica) ||
           (replication->offer_link(replica) && replication->take_link(replica));
}

static bool finish_start(struct node *node)
{
    const struct replication *replication = node->flavor->replication;
    struct cluster *cluster = node->cluster;
    if ((can_link(node) && !replication->offer_link(node)) || !node_await_ready(node, 1) ||
        !node_check_settings(node) || !replication->prepare_source(node) ||
        (can_link(node) && !replication->take_link(node)))
        return false;
    node_set_state(node, NODE_RUNNING);
    for (size_t i = 0; i < cluster_size(cluster); i++) {
        struct node *other = cluster->nodes[i];
        if (other->source != node)
            continue;
        other->synchronous = false;
        if (!link_running(other))
            return false;
    }
    return true;
}

bool nodes_start(struct node *const *nodes, size_t count)
{
    struct cluster *cluster = nodes[0]->cluster;
    for (size_t i = 0; i < count; i++)
        if (!node_configure_and_launch(nodes[i]))
            return false;
    for (size_t depth = 0; depth < cluster->n_nodes; depth++)
        for (size_t i = 0; i < count; i++)
            if (node_depth(nodes[i]) == depth && !finish_start(nodes[i]))
                return false;
    return cluster_settle(cluster, NULL);
}

bool cluster_linked(G_GNUC_UNUSED const struct cluster *cluster, const struct node *replica)
{
    for (; replica; replica = replica->source)
        if (replica->state != NODE_RUNNING || replica->cut)
            return false;
    return true;
}

bool cluster_settle(struct cluster *cluster, struct node *leaving)
{
    struct node *primary = cluster_node(cluster, "");
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    bool changes = false;
    for (size_t i = 0; i < cluster_size(cluster); i++) {
        struct node *node = cluster->nodes[i];
        bool stays = node->wants_synchronous && node->source == primary && node != leaving &&
                     node->state == NODE_RUNNING && !node->cut;
        changes |= stays != node->synchronous;
        if (stays)
            g_ptr_array_add(wanted, node);
        else
            node->synchronous = false;
    }
    if (!changes || primary->state != NODE_RUNNING)
        return true;
    if (!primary->flavor->replication->set_synchronous(primary, (struct node **)wanted->pdata, wanted->len))
        return false;
    /* A replica counts as synchronous only once it has the commits that did not wait for it. */
    for (guint i = 0; i < wanted->len; i++) {
        struct node *node = wanted->pdata[i];
        if (!node->synchronous && !cluster_catch_up(cluster, node))
            return false;
        node->synchronous = true;
    }
    return true;
}

static bool report_applier(struct node *replica, const struct progress *progress, struct arena *arena)
{
    struct cluster *cluster = replica->cluster;
    Finding *finding = finding_new(arena, FINDING_KIND__REPLICATION, "applier", node_name(replica), "%s",
                                   progress->error ? progress->error : progress->stall);
    finding->code = (char *)(progress->error ? progress->code : "stalled");
    finding_add(arena, finding, "expected", progress->position);
    finding_add(arena, finding, "actual", progress->token);
    if (progress->error)
        finding_add(arena, finding, "log", node_log_tail(replica, arena));
    else
        hang_add_evidence(finding, replica, 0, arena);
    const char *excuse = cluster->hooks.watch ? watch_divergence_excuse(cluster->hooks.watch) : NULL;
    if (excuse)
        finding->excuse = (char *)excuse;
    return recorder_fatal(cluster->recorder, finding);
}

bool node_await_position(struct node *replica, const char *position)
{
    struct cluster *cluster = replica->cluster;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GTimer) waited = g_timer_new(), idle = g_timer_new();
    g_autofree char *token = NULL;
    struct progress progress = {.position = position, .log_start = server_log_size(replica->log)};
    for (uint64_t pause_ms = 1;; pause_ms = MIN(2 * pause_ms, LONGEST_POLL_MS)) {
        arena_reset(arena);
        progress.idle_s = g_timer_elapsed(idle, NULL);
        progress.stall = "the applier makes no progress";
        if (!replica->flavor->replication->progress(replica, &progress, arena))
            return false;
        if (progress.reached)
            return true;
        if (g_strcmp0(token, progress.token) != 0) {
            g_free(token);
            token = g_strdup(progress.token);
            g_timer_start(idle);
            progress.log_start = server_log_size(replica->log);
            progress.hopeless = false;
        }
        if (progress.error || progress.hopeless ||
            g_timer_elapsed(idle, NULL) > cluster_seconds(cluster, STALL_LIMIT_S))
            return report_applier(replica, &progress, arena);
        if (g_timer_elapsed(waited, NULL) > cluster_seconds(cluster, CATCH_UP_LIMIT_S)) {
            recorder_inconclusive(cluster->recorder, "%s works, but is too slow to catch up", node_name(replica));
            recorder_halt(cluster->recorder);
        }
        if (!cluster_sleep(cluster, pause_ms))
            return false;
    }
}

/* From the top down, so that a stall is blamed on the first node that has it. */
static bool await_chain(struct node *node, const char *position)
{
    return !node->source || (await_chain(node->source, position) && node_await_position(node, position));
}

bool cluster_catch_up(struct cluster *cluster, struct node *replica)
{
    if (!replica->source || !cluster_linked(cluster, replica))
        return !recorder_halted(cluster->recorder);
    g_autoptr(Arena) arena = arena_new();
    struct node *primary = cluster_node(cluster, "");
    const char *position = primary->flavor->replication->position(primary, arena);
    return position && await_chain(replica, position);
}

/* A subscription can be made and dropped only with both ends up, so this brings back any that is away. */
static bool for_subscribers(struct cluster *cluster, bool (*act)(struct node *subscriber))
{
    for (size_t i = 0; i < cluster_size(cluster); i++) {
        struct node *node = cluster->nodes[i];
        if (node->role == NODE_SUBSCRIBER &&
            !(control_start(node->source, false) && control_start(node, false) && control_mend(node) && act(node)))
            return false;
    }
    return true;
}

bool cluster_schema_made(struct cluster *cluster)
{
    if (!cluster_schema_ending(cluster) || !for_subscribers(cluster, postgres_subscribe))
        return false;
    cluster->subscribed = true;
    return true;
}

bool cluster_schema_ending(struct cluster *cluster)
{
    bool subscribed = cluster->subscribed;
    cluster->subscribed = false;
    return !subscribed || for_subscribers(cluster, postgres_unsubscribe);
}

bool control_cut(struct node *replica)
{
    if (!replica->source || replica->cut)
        return true;
    if (!cluster_settle(replica->cluster, replica))
        return false;
    replica->disturbances++;
    replica->cut = true;
    return replica->flavor->replication->cut_link(replica);
}

bool control_mend(struct node *replica)
{
    if (!replica->cut)
        return true;
    replica->disturbances++;
    replica->cut = false;
    return link_running(replica) && cluster_settle(replica->cluster, NULL);
}

/* It may be ahead of its new source, so it recovers by itself, is rewound, and starts again. So do its replicas. */
static bool realign(struct node *node)
{
    struct cluster *cluster = node->cluster;
    node->cut = false;
    if (!control_start(node->source, false) || !control_stop(node, STOP_STEP__MODE__FAST) ||
        !node->flavor->replication->cut_link(node) || !node_configure_and_launch(node) || !node_await_ready(node, 1) ||
        !node->flavor->replication->rewind(node))
        return false;
    node->standby = true;
    node->link_made = false;
    for (size_t i = 0; i < cluster_size(cluster); i++)
        if (cluster->nodes[i]->source == node && !control_cut(cluster->nodes[i]))
            return false;
    if (!nodes_start(&node, 1))
        return false;
    for (size_t i = 0; i < cluster_size(cluster); i++) {
        struct node *below = cluster->nodes[i];
        if (below->source == node && !below->is_deposed && !(cluster_catch_up(cluster, node) && realign(below)))
            return false;
    }
    return true;
}

static size_t place_of(const struct cluster *cluster, const struct node *node)
{
    size_t place = 0;
    while (place + 1 < cluster_size(cluster) && (cluster->places[place] != node || place == cluster->primary_place))
        place++;
    return place;
}

static void swap_roles(struct node *former, struct node *heir)
{
    struct cluster *cluster = heir->cluster;
    former->vacancy = place_of(cluster, heir);
    former->is_deposed = true;
    former->wants_synchronous = heir->wants_synchronous;
    heir->wants_synchronous = heir->standby = false;
    heir->synchronous = false;
    heir->cut = false;
    heir->source = NULL;
    heir->role = NODE_PRIMARY;
    former->role = NODE_REPLICA;
    former->source = heir;
    cluster->deposed = former;
    cluster->places[cluster->primary_place] = heir;
}

bool control_promote(struct node *replica)
{
    struct cluster *cluster = replica->cluster;
    struct node *former = cluster_node(cluster, "");
    if (replica->role != NODE_REPLICA)
        return true;
    if (!control_kill(former, SIGKILL, "") || !control_start(replica, false))
        return false;
    if (!replica->synchronous)
        cluster_upset(cluster, former, UPSET_FAILOVER);
    replica->disturbances++;
    if (!replica->flavor->replication->promote(replica))
        return false;
    swap_roles(former, replica);
    recorder_event(cluster->recorder, "NODE", "name", node_name(replica), "state", "promoted", NULL);

    for (size_t i = 0; i < cluster_size(cluster); i++) {
        struct node *node = cluster->nodes[i];
        if (node->source != former)
            continue;
        node->synchronous = false;
        if (!node->is_deposed && !control_stop(node, STOP_STEP__MODE__FAST))
            return false;
        node->source = replica;
        if (!node->is_deposed && !realign(node))
            return false;
    }
    return true;
}

bool control_rejoin(struct node *node)
{
    struct cluster *cluster = node->cluster;
    if (node->role != NODE_PRIMARY)
        return node->role == NODE_SUBSCRIBER || realign(node);
    struct node *former = cluster->deposed;
    for (size_t i = 0; i < cluster_size(cluster) && !former; i++)
        if (cluster->nodes[i]->is_deposed)
            former = cluster->nodes[i];
    if (!former)
        return true;
    cluster->deposed = NULL;
    former->is_deposed = false;
    if (!realign(former))
        return false;
    cluster->places[former->vacancy] = former;
    return true;
}
