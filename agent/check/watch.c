/* Follows each session's transactions, and hands statements, endings and rounds to the checks. */
#include <string.h>

#include "agent/check/counters.h"
#include "agent/check/excuses.h"
#include "agent/check/isolation.h"
#include "agent/check/ledger.h"
#include "agent/check/plaintext.h"
#include "agent/check/replicas.h"
#include "agent/check/structure.h"
#include "common/message.h"

const char *const watch_check_names[] = {
    [CHECK_LEDGER] = "ledger",     [CHECK_ISOLATION] = "isolation", [CHECK_STRUCTURE] = "structure",
    [CHECK_REPLICAS] = "replicas", [CHECK_PLAINTEXT] = "plaintext", [CHECK_COUNT] = NULL,
};

static const struct {
    enum check check;
    void (*run)(const struct round *round);
} round_checks[] = {
    {CHECK_LEDGER, ledger_check},       {CHECK_LEDGER, counters_check},   {CHECK_ISOLATION, lists_check},
    {CHECK_STRUCTURE, structure_check}, {CHECK_REPLICAS, replicas_check}, {CHECK_PLAINTEXT, plaintext_check},
};

struct watch *watch_new(struct cluster *cluster, struct recorder *recorder)
{
    struct watch *watch = g_new0(struct watch, 1);
    watch->cluster = cluster;
    watch->recorder = recorder;
    watch->began = recorder_sequence(recorder);
    watch->excuses = excuses_new();
    watch->ledger = ledger_new();
    watch->counters = counters_new();
    watch->lists = lists_new();
    return watch;
}

void watch_free(struct watch *watch)
{
    lists_free(watch->lists);
    counters_free(watch->counters);
    ledger_free(watch->ledger);
    excuses_free(watch->excuses);
    g_free(watch);
}

struct watch_session *watch_open(struct watch *watch, struct node *node, const char *worker)
{
    struct watch_session *session = g_new0(struct watch_session, 1);
    session->watch = watch;
    session->node = node;
    session->worker = g_strdup(worker);
    session->opened = recorder_sequence(watch->recorder);
    session->arena = arena_new();
    return session;
}

/* A subscriber is sent the same schema as the primary, and none of the writes. */
static bool modelled(const struct watch_session *session)
{
    return node_role(session->node) != NODE_SUBSCRIBER;
}

static void end_transaction(struct watch_session *session, enum ending ending)
{
    if (session->transaction.n_deeds && modelled(session)) {
        ledger_end(session, ending);
        counters_end(session, ending);
        lists_end(session, ending);
    }
    session->transaction = (struct transaction){0};
    arena_reset(session->arena);
}

void watch_rolled_back(struct watch_session *session)
{
    end_transaction(session, ROLLED_BACK);
}

void watch_close(struct watch_session *session)
{
    end_transaction(session, ROLLED_BACK);
    arena_free(session->arena);
    g_free(session->worker);
    g_free(session);
}

bool watch_admit(struct watch_session *session, const Operation *operation)
{
    const Watched *watched = operation->watched;
    if (!modelled(session))
        return true;
    if (watched->list)
        return watched->list->kind == LIST_ACCESS__KIND__OPEN_WINDOW || session->has_window;
    if (watched->increment)
        return counters_admit(session, watched);
    return ledger_admit(session, watched);
}

/* Only a conflict says for certain that a commit failed. */
static enum ending ending_of(const struct db_result *result, bool explicit_commit)
{
    static const char *const conflicts[] = {"40001", "40P01", "1213", "1290", NULL};
    static const char *const interruptions[] = {"57P01", "57P02", "1053", "1180", "1317", "1927", "1969", "3024", NULL};
    if (result->status == DB_OK)
        return COMMITTED;
    if (result->status != DB_REFUSED || g_strv_contains(interruptions, result->code))
        return IN_DOUBT;
    return explicit_commit && !g_strv_contains(conflicts, result->code) ? IN_DOUBT : ROLLED_BACK;
}

static void begin_transaction(struct watch_session *session, const Operation *operation)
{
    session->transaction.started = operation->started;
    session->transaction.disturbances = node_disturbances(session->node);
}

static void roll_back_to(struct transaction *transaction, const char *label)
{
    for (size_t i = transaction->n_savepoints; i-- > 0;) {
        if (strcmp(transaction->savepoints[i].label, label) != 0)
            continue;
        for (size_t undone = transaction->savepoints[i].n_deeds; undone < transaction->n_deeds; undone++)
            transaction->deeds[undone].undone = true;
        transaction->n_savepoints = i + 1;
        return;
    }
}

static void observe_control(struct watch_session *session, const Operation *operation, const struct db_result *result)
{
    struct transaction *transaction = &session->transaction;
    bool ok = result->status == DB_OK;
    switch (operation->control) {
    case CONTROL__BEGIN:
        if (!ok)
            break;
        begin_transaction(session, operation);
        transaction->open = true;
        transaction->level = operation->watched ? operation->watched->level : WATCHED__LEVEL__UNKNOWN_LEVEL;
        break;
    case CONTROL__COMMIT:
        end_transaction(session, ending_of(result, true));
        break;
    case CONTROL__ROLLBACK:
    case CONTROL__ROLLBACK_PREPARED:
        end_transaction(session, ROLLED_BACK);
        break;
    case CONTROL__PREPARE: /* the executor rolls back what a lost connection has left prepared */
        if (!ok)
            end_transaction(session, ROLLED_BACK);
        break;
    case CONTROL__COMMIT_PREPARED:
    case CONTROL__IMPLICIT_COMMIT:
        end_transaction(session, ok ? COMMITTED : IN_DOUBT);
        break;
    case CONTROL__SAVEPOINT:
        if (ok && transaction->open)
            ARENA_PUSH(session->arena, transaction, savepoints,
                       ((struct savepoint){arena_strdup(session->arena, operation->label), transaction->n_deeds}));
        break;
    case CONTROL__ROLLBACK_TO:
        if (ok)
            roll_back_to(transaction, operation->label);
        break;
    default:
        break;
    }
}

static void judge_answer(struct watch_session *session, struct deed *deed, const struct db_result *result)
{
    const Watched *watched = deed->watched;
    if (result->truncated)
        return;
    if (watched->list)
        lists_observe(session, deed, result);
    if (*watched->question)
        snapshots_observe(session, deed, result);
    if (watched->audit && modelled(session))
        ledger_audit(session, deed, result);
    if (watched->increment)
        counters_observe(session, deed, result);
    if (watched->checks_table)
        structure_observe(session, deed, result);
}

static void observe_statement(struct watch_session *session, const Operation *operation, const struct db_result *result)
{
    struct transaction *transaction = &session->transaction;
    if (!transaction->open)
        begin_transaction(session, operation);
    if (operation->watched->list && operation->watched->list->kind == LIST_ACCESS__KIND__OPEN_WINDOW)
        session->has_window = false;
    /* A statement that is its own transaction may have happened although it failed. */
    if (result->status == DB_OK || !transaction->open) {
        struct deed deed = {.watched = message_copy(session->arena, operation->watched),
                            .sql = arena_strdup(session->arena, operation->statement->sql),
                            .started = operation->started,
                            .matched = result->matched};
        if (result->status == DB_OK)
            judge_answer(session, &deed, result);
        ARENA_PUSH(session->arena, transaction, deeds, deed);
    }
    if (!transaction->open)
        end_transaction(session, ending_of(result, false));
}

void watch_observe(struct watch_session *session, const Operation *operation, const struct db_result *result)
{
    if (operation->toggle && result->status == DB_OK)
        excuses_note_toggle(session, operation);
    observe_control(session, operation, result);
    if (operation->watched && operation->control != CONTROL__BEGIN && operation->statement)
        observe_statement(session, operation, result);
}

static bool wanted(const char *name, enum check check)
{
    return strcmp(name, "all") == 0 || strcmp(name, watch_check_names[check]) == 0;
}

static void join_round(struct round *round, struct watch *watch, struct node *node, struct arena *arena)
{
    struct visit visit;
    if (visit_open(&visit, watch, node, arena))
        ARENA_PUSH(arena, round, visits, visit);
}

void watch_check(struct watch *watch, const char *name)
{
    g_autoptr(Arena) arena = arena_new();
    struct round round = {0};
    struct node *primary = cluster_node(watch->cluster, "primary");
    if (primary)
        join_round(&round, watch, primary, arena);
    if (!round.n_visits)
        return;
    bool with_replicas = !wanted(name, CHECK_ISOLATION) || wanted(name, CHECK_REPLICAS);
    for (size_t i = 0; with_replicas && i < cluster_size(watch->cluster); i++) {
        struct node *node = cluster_node_at(watch->cluster, i);
        if (node != primary && node_source(node) && cluster_linked(watch->cluster, node) &&
            cluster_catch_up(watch->cluster, node))
            join_round(&round, watch, node, arena);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(round_checks) && !recorder_halted(watch->recorder); i++)
        if (wanted(name, round_checks[i].check))
            round_checks[i].run(&round);
    for (size_t i = 0; i < round.n_visits; i++)
        visit_close(&round.visits[i]);
}

void watch_count_verdicts(struct watch *watch, Stats *stats, struct arena *arena)
{
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        Count *count = MESSAGE_NEW(arena, count);
        count->name = (char *)watch_check_names[check];
        count->count = watch->verdicts[check];
        if (count->count)
            ARENA_PUSH(arena, stats, checks, count);
    }
}
