#include "agent/executor/executor.h"

#include "agent/check/watch.h"
#include "agent/executor/crew.h"
#include "agent/executor/monitor.h"
#include "agent/executor/replay.h"
#include "agent/executor/shortfall.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "common/message.h"

struct executor {
    struct execution execution;
    struct arena *arena;
    struct monitor *monitor;
    /* Each is made when it is first needed: the first two by a trial, the last by a replay. */
    struct epochs *epochs;
    struct crew *crew;
    struct replayer *replayer;

    Operation *step; /* the journal's copy of the one under way */
    atomic_bool has_worked;
};

static struct workload plan_workload(const struct executor_setup *setup, struct arena *arena)
{
    const Scenario *scenario = setup->spec->scenario;
    struct {
        struct workload_worker *items;
        size_t n_items;
    } workers = {0};
    for (size_t i = 0; i < scenario->n_workers; i++) {
        const WorkerGroup *group = scenario->workers[i];
        const struct node *node = cluster_node(setup->cluster, group->node);
        /* A reduced case may have lost the node. */
        for (uint32_t j = 0; node && j < group->count; j++) {
            struct workload_worker worker = {.name = arena_printf(arena, "w%zu", workers.n_items),
                                             .group = group,
                                             .pool = node_pool(node),
                                             .read_only = node_role(node) != NODE_PRIMARY};
            ARENA_PUSH(arena, &workers, items, worker);
        }
    }
    return (struct workload){.seed = setup->spec->seed,
                             .scenario = scenario,
                             .server = cluster_server(setup->cluster),
                             .published = cluster_published(setup->cluster),
                             .workers = workers.items,
                             .n_workers = workers.n_items};
}

static void free_session(void *session)
{
    session_free(session);
}

struct executor *executor_new(const struct executor_setup *setup)
{
    struct arena *arena = arena_new();
    struct executor *executor = ARENA_NEW(arena, struct executor);
    struct execution *execution = &executor->execution;
    executor->arena = arena;
    *execution = (struct execution){.spec = setup->spec,
                                    .cluster = setup->cluster,
                                    .recorder = setup->recorder,
                                    .log_dir = setup->log_dir,
                                    .time_scale = setup->time_scale > 0 ? setup->time_scale : 1,
                                    .phrases = phrases_of(cluster_server(setup->cluster)),
                                    .workload = plan_workload(setup, arena),
                                    .watch = watch_new(setup->cluster, setup->recorder),
                                    .owned = owned_new(),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .sessions = g_ptr_array_new_with_free_func(free_session)};
    execution->journal = journal_new(&execution->workload);
    executor->monitor = monitor_start(execution);
    return executor;
}

void executor_free(struct executor *executor)
{
    struct execution *execution = &executor->execution;
    monitor_stop(executor->monitor);
    execution_record_stats(execution);
    if (executor->crew) {
        crew_free(executor->crew);
        epochs_free(executor->epochs);
    }
    if (executor->replayer)
        replayer_free(executor->replayer);
    g_ptr_array_unref(execution->sessions);
    journal_free(execution->journal);
    owned_free(execution->owned);
    watch_free(execution->watch);
    arena_free(executor->arena);
}

struct watch *executor_watch(const struct executor *executor)
{
    return executor->execution.watch;
}

static struct crew *crew_of(struct executor *executor)
{
    if (!executor->crew) {
        executor->epochs = epochs_new(&executor->execution);
        executor->crew = crew_new(&executor->execution, executor->epochs);
    }
    return executor->crew;
}

void executor_start_workload(struct executor *executor, const WorkloadStep *step)
{
    executor->has_worked = true;
    crew_start(crew_of(executor), step);
}

bool executor_await_progress(struct executor *executor, double fraction)
{
    return crew_await_progress(executor->crew, fraction);
}

void executor_finish_workload(struct executor *executor)
{
    crew_finish(executor->crew);
}

void executor_check(struct executor *executor, char *const *names, size_t n_names)
{
    crew_settle(crew_of(executor));
    for (size_t i = 0; i < n_names && !execution_halted(&executor->execution); i++)
        epochs_check(executor->epochs, names[i]);
}

void executor_begin_step(struct executor *executor, const Step *step)
{
    struct execution *execution = &executor->execution;
    if (execution->replaying)
        return;
    crew_take_turn(crew_of(executor));
    Operation operation = OPERATION__INIT;
    operation.step = (Step *)step;
    operation.started = recorder_sequence(execution->recorder);
    executor->step = journal_keep(execution->journal, &operation);
}

void executor_end_step(struct executor *executor)
{
    struct execution *execution = &executor->execution;
    if (execution->replaying)
        return;
    journal_end_kept(execution->journal, executor->step, recorder_sequence(execution->recorder), "ok");
    crew_end_turn(executor->crew);
}

void executor_replay(struct executor *executor, Case *recorded, void (*run_step)(void *context, const Step *step),
                     void *context)
{
    executor->execution.replaying = true;
    if (!executor->replayer)
        executor->replayer = replayer_new(&executor->execution);
    replayer_play(executor->replayer, recorded, run_step, context);
}

const char *executor_shortfall(struct executor *executor, struct arena *arena)
{
    struct execution *execution = &executor->execution;
    if (!executor->has_worked)
        return NULL;
    unsigned refused = execution->refused_objects, objects = execution->schema_objects;
    if (refused * 4 > objects)
        return arena_printf(arena, "the server refused %u of %u tables and indexes", refused, objects);
    return shortfall_of(execution_stats(execution, arena), execution->spec->scenario, execution->phrases->flavor,
                        arena);
}

static bool explains(const struct loss *loss, const struct node *node, uint64_t session_id)
{
    return loss->details && loss->node == node && loss->disturbances == node_disturbances(node) &&
           (!session_id || loss->session_id == session_id);
}

void executor_explain_crash(struct executor *executor, const struct node *node, uint64_t session_id, Finding *crash,
                            struct arena *arena)
{
    Finding *oldest = NULL;
    struct session *session;
    for (size_t i = 0; (session = execution_session(&executor->execution, i)); i++) {
        pthread_mutex_lock(&session->lock);
        const struct loss *loss = &session->loss;
        if (explains(loss, node, session_id) && (!oldest || loss->details->sequence < oldest->sequence))
            oldest = message_copy(arena, loss->details);
        pthread_mutex_unlock(&session->lock);
    }
    if (!oldest)
        return;
    crash->sequence = oldest->sequence;
    crash->features = oldest->features;
    crash->n_features = oldest->n_features;
    for (size_t i = 0; i < oldest->n_evidence; i++)
        ARENA_PUSH(arena, crash, evidence, oldest->evidence[i]);
}

bool executor_write_case(struct executor *executor, const char *path, struct error *err)
{
    struct session *session;
    for (size_t i = 0; (session = execution_session(&executor->execution, i)); i++)
        session_flush_log(session);
    return journal_write(executor->execution.journal, path, err);
}
