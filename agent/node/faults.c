/* The steps that start, stop, kill and pause a node. */
#include "agent/node/internal.h"
#include "common/words.h"

enum { RECOVERY_BEGINS_S = 60, RESTART_BEGINS_S = 10, PROCESS_COMES_S = 2, PROCESS_POLL_MS = 10 };

static bool interrupt_recovery(struct node *node)
{
    struct cluster *cluster = node->cluster;
    uint32_t delay_ms = rng_below(&cluster->rng, node->flavor->recovery_ms);
    if (!node_configure_and_launch(node))
        return false;
    if (node_await_sign(node, LOG_RECOVERING, 1, RECOVERY_BEGINS_S))
        cluster_sleep(cluster, delay_ms);
    if (recorder_halted(cluster->recorder))
        return false;
    node_kill(node, SIGKILL);
    return !recorder_halted(cluster->recorder);
}

bool control_start(struct node *node, bool interrupted)
{
    return node->life || ((!interrupted || interrupt_recovery(node)) && nodes_start(&node, 1));
}

bool control_stop(struct node *node, StopStep__Mode mode)
{
    if (!node->life)
        return true;
    if (!cluster_settle(node->cluster, node) || !node_stop(node, mode))
        return false;
    if (mode == STOP_STEP__MODE__IMMEDIATE)
        cluster_upset(node->cluster, node, UPSET_CRASH);
    return true;
}

bool flavor_knows_process(const struct flavor *flavor, const char *kind)
{
    for (const char *const *known = flavor->process_kinds; known && *known; known++)
        if (words_equal(kind, *known))
            return true;
    return words_equal(kind, "any");
}

struct process {
    pid_t pid;
    const char *kind;
};

/* Its pid is 0 if the node has no process of that kind now. */
static struct process find_process(struct node *node, const char *kind, uint64_t draw)
{
    const struct db_result *processes = node_sql(node, "%s", node->flavor->processes_query);
    g_autoptr(GArray) family = subprocess_family(node->life->pid);
    g_autoptr(GArray) matching = g_array_new(false, false, sizeof(struct process));
    for (size_t i = 0; processes && i < processes->n_rows; i++) {
        const char *const *cells = processes->rows[i].cells;
        struct process process = {(pid_t)strtol(cells[0], NULL, 10), g_intern_string(cells[1])};
        for (guint j = 0; j < family->len; j++)
            if (g_array_index(family, pid_t, j) == process.pid &&
                (words_equal(kind, "any") || words_equal(kind, cells[1])))
                g_array_append_val(matching, process);
    }
    return matching->len ? g_array_index(matching, struct process, draw % matching->len) : (struct process){0};
}

/* Some kinds come and go. If none comes, the step has tested nothing. */
static struct process await_process(struct node *node, const char *kind)
{
    struct cluster *cluster = node->cluster;
    uint64_t draw = rng_next(&cluster->rng);
    g_autoptr(GTimer) waited = g_timer_new();
    struct process process;
    while (!(process = find_process(node, kind, draw)).pid &&
           g_timer_elapsed(waited, NULL) < cluster_seconds(cluster, PROCESS_COMES_S) &&
           cluster_sleep(cluster, PROCESS_POLL_MS))
        continue;
    if (!process.pid && !cluster->replayed)
        recorder_inconclusive(cluster->recorder, "kill: %s has no process \"%s\"", node_name(node), kind);
    return process;
}

static bool is_polite(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGTERM || signal == SIGUSR1;
}

static void set_victim(struct node *node, pid_t victim)
{
    pthread_mutex_lock(&node->lock);
    node->life->victim = victim;
    pthread_mutex_unlock(&node->lock);
}

/* The server ends its other processes and recovers, or exits if it has lost the one that recovers. */
static bool await_own_restart(struct node *node, unsigned restarts, unsigned readies)
{
    if (node_await_sign(node, LOG_RESTARTING, restarts + 1, RESTART_BEGINS_S)) {
        cluster_upset(node->cluster, node, UPSET_CRASH);
        if (!node_await_sign(node, LOG_READY, readies + 1, START_LIMIT_S) && !node_await_exit(node, 0))
            return node_report_hang(node, FINDING_KIND__START_FAILURE, "process", "recover");
    }
    if (recorder_halted(node->cluster->recorder))
        return false;
    if (node_await_exit(node, 0)) {
        cluster_upset(node->cluster, node, UPSET_CRASH);
        return control_start(node, false);
    }
    set_victim(node, -1);
    node_set_state(node, NODE_RUNNING);
    return cluster_settle(node->cluster, NULL);
}

static bool kill_process(struct node *node, int signal, const char *kind)
{
    if (!is_polite(signal) && !cluster_settle(node->cluster, node))
        return false;
    struct process process = await_process(node, kind);
    pid_t pid = process.pid;
    int fatal = pid ? node->flavor->fatal_signal(node->server, process.kind, signal) : 0;
    bool polite = is_polite(signal) && !fatal;
    if (fatal && !cluster_settle(node->cluster, node))
        return false;
    /* One that is ending by itself would cause no restart to wait for. */
    if (!pid || (!polite && !node_freeze_process(node, pid)))
        return !recorder_halted(node->cluster->recorder) && cluster_settle(node->cluster, NULL);
    if (polite) {
        node->disturbances++;
        kill(pid, signal);
        return true;
    }
    node_set_state(node, NODE_STARTING);
    node_hang_up(node);
    node->killed_at = recorder_sequence(node->cluster->recorder);
    pthread_mutex_lock(&node->lock);
    unsigned restarts = node->life->signs[LOG_RESTARTING], readies = node->life->signs[LOG_READY];
    pthread_mutex_unlock(&node->lock);
    set_victim(node, pid);
    kill(pid, fatal ? fatal : signal);
    kill(pid, SIGCONT);
    return await_own_restart(node, restarts, readies);
}

bool control_kill(struct node *node, int signal, const char *process)
{
    if (!node->life)
        return true;
    if (*process)
        return kill_process(node, signal, process);
    if (signal == SIGHUP || signal == SIGUSR1) {
        node_signal(node, signal);
        return true;
    }
    if (is_polite(signal))
        return control_stop(node, STOP_STEP__MODE__FAST);
    if (!cluster_settle(node->cluster, node))
        return false;
    node_kill(node, signal);
    cluster_upset(node->cluster, node, UPSET_CRASH);
    return !recorder_halted(node->cluster->recorder);
}

bool control_pause(struct node *node, uint64_t duration_ms)
{
    if (!node->life)
        return true;
    node_freeze(node);
    bool slept = cluster_sleep(node->cluster, duration_ms);
    node_thaw(node);
    return slept;
}
