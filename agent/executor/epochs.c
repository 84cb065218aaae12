#include "agent/executor/epochs.h"

#include <malloc.h>
#include <string.h>

#include "agent/check/schema.h"
#include "agent/check/watch.h"
#include "agent/executor/repair.h"
#include "agent/executor/runner.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "agent/vars/history.h"
#include "agent/vars/node_pool.h"
#include "common/message.h"

enum { RECONNECT_MS = 20 };

struct place {
    const char *name;
    struct runner *runner;
    bool reached;
};

struct epochs {
    struct execution *execution;
    struct place *places; /* the primary's is first */
    size_t n_places;
    struct epoch *epoch;
    uint32_t number;
    struct arena *arena; /* for the epoch's scripts, which the journal points into */
};

struct epochs *epochs_new(struct execution *execution)
{
    const Scenario *scenario = execution->spec->scenario;
    struct epochs *epochs = g_new(struct epochs, 1);
    *epochs = (struct epochs){execution, g_new0(struct place, scenario->n_nodes + 1), 1, .arena = arena_new()};
    epochs->places[0] = (struct place){"primary", runner_new(execution, "main", "primary", NO_PLAN), false};
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        const char *name = scenario->nodes[i]->name;
        g_autofree char *worker = g_strconcat("main-", name, NULL);
        if (*scenario->nodes[i]->replicates)
            epochs->places[epochs->n_places++] =
                (struct place){name, runner_new(execution, worker, name, NO_PLAN), false};
    }
    return epochs;
}

void epochs_free(struct epochs *epochs)
{
    for (size_t i = 0; i < epochs->n_places; i++)
        runner_free(epochs->places[i].runner);
    if (epochs->epoch)
        epoch_free(epochs->epoch);
    arena_free(epochs->arena);
    g_free(epochs->places);
    g_free(epochs);
}

struct epoch *epochs_current(const struct epochs *epochs)
{
    return epochs->epoch;
}

/* NULL if the place is empty, or if its node has become the primary. */
static struct node *replica_at(const struct epochs *epochs, const struct place *place)
{
    struct node *node = cluster_node(epochs->execution->cluster, place->name);
    return node && node_role(node) != NODE_PRIMARY ? node : NULL;
}

bool epochs_can_turn(const struct execution *execution)
{
    for (size_t i = 0; i < cluster_size(execution->cluster); i++) {
        const struct node *node = cluster_node_at(execution->cluster, i);
        if (node_role(node) == NODE_SUBSCRIBER && !cluster_linked(execution->cluster, node))
            return false;
    }
    return execution_can_commit(execution);
}

/* No step is under way, so a node that runs has to let it in, and the session reports one that will not. */
static bool connect_place(const struct epochs *epochs, const struct place *place)
{
    while (!runner_connect(place->runner)) {
        const struct node *node = cluster_node(epochs->execution->cluster, place->name);
        if (!node || node_state(node) != NODE_RUNNING || !execution_sleep(epochs->execution, RECONNECT_MS))
            return false;
    }
    return true;
}

static void run_script(const struct epochs *epochs, const struct place *place, struct script script, char *action)
{
    for (size_t i = 0; i < script.n_operations; i++) {
        Operation *operation = script.operations[i];
        if (!session_connected(runner_session(place->runner)) || i == 0) {
            runner_end_action(place->runner);
            if (!connect_place(epochs, place))
                return;
        }
        operation->action = action;
        operation->epoch = epochs->number;
        runner_run(place->runner, operation, 0);
    }
    runner_end_action(place->runner);
}

static void run_on_subscribers(struct epochs *epochs, struct script script, char *action)
{
    for (size_t i = 1; i < epochs->n_places; i++) {
        const struct node *node = replica_at(epochs, &epochs->places[i]);
        if (node && node_role(node) == NODE_SUBSCRIBER)
            run_script(epochs, &epochs->places[i], script, action);
    }
}

/* A toggle may have left the whole server read-only. */
static void allow_writes(struct epochs *epochs)
{
    struct execution *execution = epochs->execution;
    const struct pool *pool = node_pool(cluster_node(execution->cluster, "primary"));
    struct settings pins = pool_global_pins(pool);
    struct script script = {0};
    for (size_t i = 0; i < pins.n_items; i++) {
        Toggle *toggle = MESSAGE_NEW(epochs->arena, toggle);
        toggle->mechanism = server_wide_mechanism(execution->phrases->flavor);
        toggle->setting = pins.items[i];
        script_add_toggle(&script, execution->phrases->flavor, toggle, epochs->arena);
    }
    run_script(epochs, &epochs->places[0], script, "toggle");
}

bool epochs_catch_up(struct execution *execution, struct node *replica)
{
    return cluster_linked(execution->cluster, replica) && cluster_catch_up(execution->cluster, replica);
}

static bool catch_up_place(struct epochs *epochs, struct place *place)
{
    struct node *replica = replica_at(epochs, place);
    bool caught_up = replica && epochs_catch_up(epochs->execution, replica);
    place->reached |= caught_up;
    return caught_up;
}

void epochs_spread(struct epochs *epochs)
{
    for (size_t i = 1; i < epochs->n_places; i++)
        if (!epochs->places[i].reached)
            catch_up_place(epochs, &epochs->places[i]);
}

bool epochs_reached(const struct epochs *epochs, const char *place)
{
    for (size_t i = 1; i < epochs->n_places; i++)
        if (strcmp(epochs->places[i].name, place) == 0)
            return epochs->places[i].reached;
    return true;
}

static bool covers_structure(const char *name)
{
    return strcmp(name, "all") == 0 || strcmp(name, "structure") == 0;
}

void epochs_run_check(struct session *primary, const char *name)
{
    struct execution *execution = primary->execution;
    if (covers_structure(name) && session_connected(primary)) {
        repair_indexes(primary, NULL);
        schema_check(primary);
    }
    if (!execution_halted(execution))
        watch_check(execution->watch, name);
}

void epochs_check(struct epochs *epochs, const char *name)
{
    struct execution *execution = epochs->execution;
    struct place *primary = &epochs->places[0];
    connect_place(epochs, primary);
    struct session *session = runner_session(primary->runner);
    Operation check = OPERATION__INIT;
    check.action = ACTION_VERIFY;
    check.opens_action = true;
    check.epoch = epochs->number;
    check.check = arena_strdup(epochs->arena, name);
    check.worker = session->name;
    check.node = session->place;
    check.started = recorder_sequence(execution->recorder);
    Operation *kept = journal_keep(execution->journal, &check);
    epochs_run_check(session, name);
    journal_end_kept(execution->journal, kept, recorder_sequence(execution->recorder), "ok");

    if (!epochs->epoch || !covers_structure(name))
        return;
    struct script verify = epoch_verify(epochs->epoch, epochs->arena);
    for (size_t i = 0; i < epochs->n_places && verify.n_operations && !execution_halted(execution); i++)
        if (i == 0 || catch_up_place(epochs, &epochs->places[i]))
            run_script(epochs, &epochs->places[i], verify, ACTION_VERIFY);
}

void epochs_check_settings(struct execution *execution)
{
    for (size_t i = 0; i < cluster_size(execution->cluster) && !execution_halted(execution); i++) {
        struct node *node = cluster_node_at(execution->cluster, i);
        struct error err;
        g_autoptr(Db) db = node_state(node) == NODE_RUNNING ? node_connect(node, &err) : NULL;
        if (!db)
            continue;
        g_autoptr(Arena) arena = arena_new();
        struct setting_findings findings =
            history_check(node_history(node), node_pool(node), db, recorder_sequence(execution->recorder), arena);
        for (size_t j = 0; j < findings.n_items; j++)
            recorder_finding(execution->recorder, findings.items[j]);
    }
}

static void end_epoch(struct epochs *epochs)
{
    struct execution *execution = epochs->execution;
    epochs_check_settings(execution);
    allow_writes(epochs);
    epochs_check(epochs, "all");
    if (execution_halted(execution) || !cluster_schema_ending(execution->cluster))
        return;
    struct script teardown = epoch_teardown(epochs->epoch, epochs->arena);
    run_on_subscribers(epochs, teardown, ACTION_TEARDOWN);
    run_script(epochs, &epochs->places[0], teardown, ACTION_TEARDOWN);
}

static void begin_epoch(struct epochs *epochs)
{
    struct execution *execution = epochs->execution;
    journal_begin_epoch(execution->journal, ++epochs->number);
    owned_clear(execution->owned);
    arena_reset(epochs->arena);
    if (epochs->epoch)
        epoch_free(epochs->epoch);
    malloc_trim(0); /* else each thread's heap keeps the most that it ever held */
    epochs->epoch = epoch_new(&execution->workload, epochs->number);
    for (size_t i = 0; i < epochs->n_places; i++)
        epochs->places[i].reached = false;

    allow_writes(epochs);
    struct script schema = epoch_schema(epochs->epoch, epochs->arena);
    run_script(epochs, &epochs->places[0], schema, ACTION_SCHEMA);
    run_on_subscribers(epochs, schema, ACTION_SCHEMA);
    if (!execution_halted(execution) && cluster_schema_made(execution->cluster))
        run_script(epochs, &epochs->places[0], epoch_load(epochs->epoch, epochs->arena), ACTION_LOAD);
    execution->calm_at_catch_up = execution_calm_mark(execution);
}

void epochs_turn(struct epochs *epochs)
{
    if (epochs->epoch)
        end_epoch(epochs);
    if (!execution_halted(epochs->execution))
        begin_epoch(epochs);
}
