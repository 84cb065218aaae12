#include "agent/executor/replay.h"

#include <string.h>

#include "agent/executor/epochs.h"
#include "agent/executor/monitor.h"
#include "agent/executor/runner.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "common/thread.h"

enum {
    MOST_CONNECTIONS = 1024,
    FIRST_LOOK_US = 1000, /* how soon the server is asked whether a statement is blocked; doubles each time */
    LAST_LOOK_US = 32000,
    HEAD_START_US = 50000, /* the most that a statement is waited for if it overlapped the next one */
    RECONNECT_MS = 10,
};

/* An operation that has been handed to its lane. */
struct turn {
    Operation *operation;  /* NULL ends the lane's action */
    uint64_t recorded_end; /* UINT64_MAX if it never ended */
    int64_t handed_at;
    bool passed; /* it has had its head start */
};

/* One connection, or the steps. */
struct lane {
    struct replayer *replayer;
    struct runner *runner; /* NULL for the steps */
    pthread_t thread;
    pthread_cond_t handed;
    GQueue turns; /* the head is running */
    const char *action;
};

struct replayer {
    struct execution *execution;
    struct lookouts lookouts;
    GPtrArray *lanes; /* the steps' is first */
    GHashTable *lanes_by_name;

    Case *recorded;
    void (*run_step)(void *context, const Step *step);
    void *context;
    bool schema_begun;
    bool replicas_behind; /* housekeeping has written since they caught up */

    pthread_mutex_t lock; /* for the lanes' turns, and all below */
    pthread_cond_t done;
    bool over;
};

static struct lane *add_lane(struct replayer *replayer, struct runner *runner)
{
    struct lane *lane = g_new(struct lane, 1);
    *lane = (struct lane){.replayer = replayer, .runner = runner, .handed = PTHREAD_COND_INITIALIZER};
    g_ptr_array_add(replayer->lanes, lane);
    return lane;
}

static struct lane *lane_at(const struct replayer *replayer, guint index)
{
    return replayer->lanes->pdata[index];
}

struct replayer *replayer_new(struct execution *execution)
{
    struct replayer *replayer = g_new(struct replayer, 1);
    *replayer = (struct replayer){.execution = execution,
                                  .lookouts = lookouts_new(execution),
                                  .lanes = g_ptr_array_new_with_free_func(g_free),
                                  .lanes_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .done = PTHREAD_COND_INITIALIZER};
    add_lane(replayer, NULL);
    return replayer;
}

void replayer_free(struct replayer *replayer)
{
    for (guint i = 1; i < replayer->lanes->len; i++)
        runner_free(lane_at(replayer, i)->runner);
    lookouts_clear(&replayer->lookouts);
    g_ptr_array_unref(replayer->lanes);
    g_hash_table_destroy(replayer->lanes_by_name);
    g_free(replayer);
}

/* NULL past the limit. */
static struct lane *lane_for(struct replayer *replayer, const Operation *operation)
{
    if (operation->step)
        return lane_at(replayer, 0);
    const char *place = *operation->node ? operation->node : "primary";
    g_autofree char *name = g_strjoin(" ", operation->worker, place, NULL);
    struct lane *lane = g_hash_table_lookup(replayer->lanes_by_name, name);
    if (!lane && replayer->lanes->len <= MOST_CONNECTIONS) {
        lane = add_lane(replayer, runner_new(replayer->execution, operation->worker, place, NO_PLAN));
        g_hash_table_insert(replayer->lanes_by_name, g_steal_pointer(&name), lane);
    }
    return lane;
}

static bool step_under_way(struct replayer *replayer)
{
    pthread_mutex_lock(&replayer->lock);
    bool busy = lane_at(replayer, 0)->turns.length;
    pthread_mutex_unlock(&replayer->lock);
    return busy;
}

/* A node that is down is waited for only while a step may be bringing it back. */
static void connect_lane(struct lane *lane)
{
    struct execution *execution = lane->replayer->execution;
    for (;;) {
        bool may_return = step_under_way(lane->replayer);
        if (runner_connect(lane->runner))
            return;
        const struct node *node = cluster_node(execution->cluster, runner_session(lane->runner)->place);
        if (!(may_return || (node && node_state(node) == NODE_RUNNING)) || !execution_sleep(execution, RECONNECT_MS))
            return;
    }
}

static bool is_check(const Operation *operation)
{
    return *operation->check && !operation->statement && !operation->comparison;
}

static void perform(struct lane *lane, Operation *operation)
{
    struct replayer *replayer = lane->replayer;
    struct recorder *recorder = replayer->execution->recorder;
    /* The operation that opened an action may have been cut out. */
    if (lane->runner && (operation->opens_action || g_strcmp0(lane->action, operation->action) != 0)) {
        runner_end_action(lane->runner);
        connect_lane(lane);
    }
    lane->action = operation->action;
    if (!operation->step && !is_check(operation)) {
        runner_run(lane->runner, operation, 0);
    } else if (!execution_halted(replayer->execution)) {
        operation->started = recorder_sequence(recorder);
        if (operation->step)
            replayer->run_step(replayer->context, operation->step);
        else
            epochs_run_check(runner_session(lane->runner), operation->check);
        operation->ended = recorder_sequence(recorder);
        operation->result = "ok";
    }
}

static void *serve(void *argument)
{
    struct lane *lane = argument;
    struct replayer *replayer = lane->replayer;
    pthread_mutex_lock(&replayer->lock);
    while (lane->turns.length || !replayer->over) {
        const struct turn *turn = g_queue_peek_head(&lane->turns);
        if (!turn) {
            pthread_cond_wait(&lane->handed, &replayer->lock);
            continue;
        }
        pthread_mutex_unlock(&replayer->lock);
        if (turn->operation) {
            perform(lane, turn->operation);
        } else {
            runner_settle(lane->runner);
            lane->action = NULL;
        }
        pthread_mutex_lock(&replayer->lock);
        g_free(g_queue_pop_head(&lane->turns));
        pthread_cond_signal(&replayer->done);
    }
    pthread_mutex_unlock(&replayer->lock);
    return NULL;
}

/* The dispatcher calls the functions below with the lock held. */

static void hand_over(struct lane *lane, Operation *operation)
{
    struct turn *turn = g_new(struct turn, 1);
    *turn = (struct turn){.operation = operation, .handed_at = g_get_monotonic_time()};
    if (operation) {
        turn->recorded_end = operation->started && !operation->ended ? UINT64_MAX : operation->ended;
        operation->started = operation->ended = 0;
    }
    g_queue_push_tail(&lane->turns, turn);
    pthread_cond_signal(&lane->handed);
}

static bool is_blocked(struct lane *lane)
{
    struct replayer *replayer = lane->replayer;
    if (!lane->runner)
        return false;
    struct session *session = runner_session(lane->runner);
    pthread_mutex_unlock(&replayer->lock);
    pthread_mutex_lock(&session->lock);
    struct node *node = session->flight.sql ? session->node : NULL;
    uint64_t id = node ? db_session_id(session->db) : 0;
    pthread_mutex_unlock(&session->lock);
    bool blocked =
        node && node_state(node) == NODE_RUNNING && lookout_wait_of(&replayer->lookouts, node, id) != WAITS_FOR_NOTHING;
    pthread_mutex_lock(&replayer->lock);
    return blocked;
}

/* Waits until the lane has done what had ended before `start` (all, if that is 0), or is blocked. What overlapped
 * `start` gets a head start, so that it can take its snapshot and its locks first. */
static void await_lane(struct lane *lane, uint64_t start, bool same_lane)
{
    struct replayer *replayer = lane->replayer;
    int64_t look = FIRST_LOOK_US;
    for (struct turn *turn; (turn = g_queue_peek_head(&lane->turns));) {
        bool overlapped = start && turn->recorded_end > start && !same_lane;
        if (overlapped && (turn->passed || replayer->recorded->racing || !lane->runner))
            return;
        /* What was blocked before mostly still is. */
        bool at_once = turn->passed && look == FIRST_LOOK_US;
        if (!at_once && cond_wait_until(&replayer->done, &replayer->lock, g_get_monotonic_time() + look))
            continue;
        look = MIN(2 * look, LAST_LOOK_US);
        bool blocked = is_blocked(lane);
        turn = g_queue_peek_head(&lane->turns);
        if (turn && (blocked || (overlapped && g_get_monotonic_time() - turn->handed_at > HEAD_START_US))) {
            turn->passed = true;
            return;
        }
    }
}

static void await_idle(struct lane *lane)
{
    while (lane->turns.length)
        pthread_cond_wait(&lane->replayer->done, &lane->replayer->lock);
}

/* Ends every connection's action, which frees whatever is blocked. */
static void gather(struct replayer *replayer)
{
    await_idle(lane_at(replayer, 0));
    for (guint i = 1; i < replayer->lanes->len; i++)
        await_lane(lane_at(replayer, i), 0, false);
    replayer->execution->winding_down = true;
    for (guint i = 1; i < replayer->lanes->len; i++)
        hand_over(lane_at(replayer, i), NULL);
    for (guint i = 1; i < replayer->lanes->len; i++)
        await_idle(lane_at(replayer, i));
    replayer->execution->winding_down = false;
}

static bool is_action(const Operation *operation, const char *action)
{
    return strcmp(operation->action, action) == 0;
}

/* Does what the epoch's housekeeping did between its scripts. It is not recorded, so that it cannot be cut out. */
static void follow_epoch(struct replayer *replayer, const Operation *operation, const Operation *previous)
{
    struct execution *execution = replayer->execution;
    struct node *node = operation->step ? NULL : cluster_node(execution->cluster, operation->node);
    bool makes_schema = is_action(operation, ACTION_SCHEMA);
    bool schema_made = replayer->schema_begun && !makes_schema;
    bool tears_down = is_action(operation, ACTION_TEARDOWN) && !(previous && is_action(previous, ACTION_TEARDOWN));
    bool verifies = is_action(operation, ACTION_VERIFY) && (!previous || strcmp(previous->node, operation->node) != 0);
    bool reads_replica = node && node_role(node) != NODE_PRIMARY && !makes_schema && !operation->toggle &&
                         !is_action(operation, ACTION_TEARDOWN) && (replayer->replicas_behind || verifies);
    replayer->schema_begun = makes_schema;
    replayer->replicas_behind |= makes_schema || is_action(operation, ACTION_LOAD);

    pthread_mutex_unlock(&replayer->lock);
    if (schema_made)
        cluster_schema_made(execution->cluster);
    if (tears_down)
        cluster_schema_ending(execution->cluster);
    if (reads_replica) {
        uint64_t mark = execution_calm_mark(execution);
        for (size_t i = 0; i < cluster_size(execution->cluster); i++)
            if (node_role(cluster_node_at(execution->cluster, i)) != NODE_PRIMARY)
                epochs_catch_up(execution, cluster_node_at(execution->cluster, i));
        execution->calm_at_catch_up = mark;
        replayer->replicas_behind = false;
    }
    pthread_mutex_lock(&replayer->lock);
}

static void *dispatch(void *argument)
{
    struct replayer *replayer = argument;
    Case *recorded = replayer->recorded;
    pthread_mutex_lock(&replayer->lock);
    for (size_t i = 0; i < recorded->n_operations; i++) {
        Operation *operation = recorded->operations[i];
        struct lane *lane = lane_for(replayer, operation);
        if (is_check(operation))
            gather(replayer);
        for (guint j = 0; j < replayer->lanes->len; j++)
            await_lane(lane_at(replayer, j), operation->started, lane_at(replayer, j) == lane);
        if (!execution_halted(replayer->execution))
            follow_epoch(replayer, operation, i ? recorded->operations[i - 1] : NULL);
        if (operation->step) /* which may wait for clients to leave */
            g_hash_table_remove_all(replayer->lookouts.by_node);
        hand_over(lane, operation);
    }
    gather(replayer);
    replayer->over = true;
    for (guint i = 0; i < replayer->lanes->len; i++)
        pthread_cond_signal(&lane_at(replayer, i)->handed);
    pthread_mutex_unlock(&replayer->lock);
    return NULL;
}

static bool toggles_server(const Case *recorded)
{
    for (size_t i = 0; i < recorded->n_operations; i++)
        if (recorded->operations[i]->toggle && recorded->operations[i]->toggle->mechanism != MECHANISM__SESSION)
            return true;
    return false;
}

void replayer_play(struct replayer *replayer, Case *recorded, void (*run_step)(void *context, const Step *step),
                   void *context)
{
    for (size_t i = 0; i < recorded->n_operations; i++) {
        if (!lane_for(replayer, recorded->operations[i])) {
            recorder_error(replayer->execution->recorder, "the case has more than %d connections", MOST_CONNECTIONS);
            return;
        }
    }
    replayer->recorded = recorded;
    replayer->run_step = run_step;
    replayer->context = context;
    replayer->over = false;
    /* As the workers did before any toggle, since a MySQL session takes its settings when it connects. */
    for (guint i = 1; i < replayer->lanes->len; i++)
        runner_connect(lane_at(replayer, i)->runner);
    for (guint i = 1; i < replayer->lanes->len; i++)
        lane_at(replayer, i)->thread = thread_start(serve, lane_at(replayer, i));
    pthread_t dispatcher = thread_start(dispatch, replayer);
    serve(lane_at(replayer, 0));
    pthread_join(dispatcher, NULL);
    for (guint i = 1; i < replayer->lanes->len; i++)
        pthread_join(lane_at(replayer, i)->thread, NULL);

    for (size_t i = 0; i < recorded->n_operations; i++)
        if (!recorded->operations[i]->started)
            recorded->operations[i]->result = "";
    if (toggles_server(recorded))
        epochs_check_settings(replayer->execution);
}
