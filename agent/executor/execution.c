#include "agent/executor/execution.h"

#include <poll.h>

#include "agent/check/watch.h"
#include "agent/executor/session.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "common/message.h"

bool execution_halted(const struct execution *execution)
{
    return recorder_halted(execution->recorder);
}

bool execution_sleep(const struct execution *execution, uint32_t ms)
{
    return poll(&(struct pollfd){.fd = recorder_halt_fd(execution->recorder), .events = POLLIN}, 1, (int)ms) <= 0;
}

uint32_t execution_ms(const struct execution *execution, uint32_t ms)
{
    return (uint32_t)MIN(ms * execution->time_scale, G_MAXINT);
}

struct session *execution_session(struct execution *execution, size_t index)
{
    pthread_mutex_lock(&execution->lock);
    struct session *session = index < execution->sessions->len ? execution->sessions->pdata[index] : NULL;
    pthread_mutex_unlock(&execution->lock);
    return session;
}

bool execution_can_commit(const struct execution *execution)
{
    for (size_t i = 0; i < cluster_size(execution->cluster); i++) {
        const struct node *node = cluster_node_at(execution->cluster, i);
        if (node_synchronous(node) && !cluster_linked(execution->cluster, node))
            return false;
    }
    const struct node *primary = cluster_node(execution->cluster, "primary");
    return primary && node_state(primary) == NODE_RUNNING;
}

/* One that has begun and not ended leaves the mark short of the number begun, for good. */
uint64_t execution_calm_mark(const struct execution *execution)
{
    return execution->disturbances_ended;
}

bool execution_calm_since(const struct execution *execution, uint64_t mark)
{
    return execution->disturbances_begun == mark;
}

static double seconds_since(int64_t time)
{
    return time ? (double)(g_get_monotonic_time() - time) / G_USEC_PER_SEC : 0;
}

void execution_begin_workload(struct execution *execution)
{
    pthread_mutex_lock(&execution->lock);
    execution->workload_began = g_get_monotonic_time();
    pthread_mutex_unlock(&execution->lock);
}

void execution_end_workload(struct execution *execution)
{
    pthread_mutex_lock(&execution->lock);
    execution->workload_s += seconds_since(execution->workload_began);
    execution->workload_began = 0;
    pthread_mutex_unlock(&execution->lock);
}

Stats *execution_stats(struct execution *execution, struct arena *arena)
{
    Stats *stats = MESSAGE_NEW(arena, stats);
    struct session *session;
    for (size_t i = 0; (session = execution_session(execution, i)); i++)
        session_report(session, stats, arena);
    watch_count_verdicts(execution->watch, stats, arena);

    pthread_mutex_lock(&execution->lock);
    stats->workload_s = execution->workload_s + seconds_since(execution->workload_began);
    pthread_mutex_unlock(&execution->lock);
    return stats;
}

void execution_record_stats(struct execution *execution)
{
    g_autoptr(Arena) arena = arena_new();
    Record record = RECORD__INIT;
    record.stats = execution_stats(execution, arena);
    recorder_send(execution->recorder, &record);
}
