#include "agent/executor/runner.h"

#include <string.h>

#include "agent/check/comparison.h"
#include "agent/check/fault_count.h"
#include "agent/check/watch.h"
#include "agent/executor/repair.h"
#include "agent/executor/transaction.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "agent/vars/history.h"

enum { ATTEMPTS = 5 };

/* A server-wide toggle, which lasts until its action ends. */
struct change {
    struct history *history; /* NULL if there is none */
    size_t id;
    enum change_result result;
};

struct runner {
    struct execution *execution;
    struct session *session;
    size_t worker;
    struct transaction transaction;
    struct change change;
    Operation *kept; /* the journal's copy of what runs now */
    bool abandoned;  /* the rest of the action is skipped */
    bool disturbing;

    GHashTable *doubts;      /* objects that the action has tried to make or drop, until the connection proves sound */
    const struct node *lost; /* where a connection ended or a build failed, until what it left has been repaired */
};

enum sending { PLANNED, RETRIED, REOPENING };

struct runner *runner_new(struct execution *execution, const char *name, const char *place, size_t worker)
{
    struct runner *runner = g_new(struct runner, 1);
    *runner = (struct runner){.execution = execution,
                              .session = session_new(execution, name, place),
                              .worker = worker,
                              .doubts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    transaction_init(&runner->transaction);
    return runner;
}

void runner_free(struct runner *runner)
{
    transaction_clear(&runner->transaction);
    g_hash_table_destroy(runner->doubts);
    g_free(runner);
}

struct session *runner_session(const struct runner *runner)
{
    return runner->session;
}

bool runner_connect(struct runner *runner)
{
    struct session *session = runner->session;
    struct execution *execution = runner->execution;
    bool sound = session_connected(session) && cluster_node(execution->cluster, session->place) == session->node;
    if (sound && node_disturbances(session->node) != session->disturbances) {
        if (node_state(session->node) == NODE_PAUSED)
            return false;
        /* A restart between two actions must not cost the second. */
        session->disturbances = node_disturbances(session->node);
        sound = node_state(session->node) == NODE_RUNNING &&
                db_stream(session->db, "SELECT 1", execution_ms(execution, 1000), NULL)->status <= DB_REFUSED;
    }
    if (!sound) {
        runner->lost = runner->lost ? runner->lost : session->node;
        if (!session_connect(session))
            return false;
    }
    if (runner->lost) {
        bool commits_lost = runner->lost != session->node || watch_loss_excuse(execution->watch);
        if (!repair_after_loss(session, runner->doubts, commits_lost))
            return false;
        runner->lost = NULL;
        g_hash_table_remove_all(runner->doubts);
    }
    return true;
}

static void note_start(struct runner *runner, struct member member)
{
    struct execution *execution = runner->execution;
    Operation *operation = member.operation;
    operation->started = recorder_sequence(execution->recorder);
    if (runner->worker != NO_PLAN) {
        journal_start(execution->journal, runner->worker, member.index, operation->started);
    } else if (!execution->replaying && member.index != JOURNAL_ROLLBACK) {
        operation->worker = runner->session->name;
        operation->node = runner->session->place;
        runner->kept = journal_keep(execution->journal, operation);
    }
    if (operation->disturbs && !runner->disturbing) {
        runner->disturbing = true;
        execution->disturbances_begun++;
    }
}

static void note_end(struct runner *runner, Operation *operation, const char *result)
{
    struct execution *execution = runner->execution;
    operation->ended = recorder_sequence(execution->recorder);
    operation->result = (char *)result;
    if (runner->worker != NO_PLAN)
        journal_end(execution->journal, runner->worker, operation->ended, result);
    else if (runner->kept)
        journal_end_kept(execution->journal, runner->kept, operation->ended, result);
    runner->kept = NULL;
}

static void end_change(struct runner *runner)
{
    struct change *change = &runner->change;
    if (change->history)
        history_end(change->history, change->id, change->result, recorder_sequence(runner->execution->recorder));
    change->history = NULL;
}

static void before_toggle(struct runner *runner, const Operation *operation)
{
    if (operation->toggle->mechanism == MECHANISM__SESSION)
        return;
    end_change(runner);
    struct history *history = node_history(runner->session->node);
    runner->change =
        (struct change){history, history_begin(history, operation->toggle, operation->started), CHANGE_MADE};
}

static bool is_passing(const struct error_rule *rule)
{
    return rule->class == ERROR_CONFLICT || rule->class == ERROR_CANCELLED;
}

static void after_statement(struct runner *runner, const Operation *operation, const struct sent *sent)
{
    struct session *session = runner->session;
    const Toggle *toggle = operation->toggle;
    if (sent->rule && runner->change.history)
        runner->change.result = toggle && sent->answer->status == DB_REFUSED ? CHANGE_REFUSED : CHANGE_UNKNOWN;
    if (toggle && !sent->rule)
        journal_toggled(runner->execution->journal, toggle, session->name, session->place, operation->started);
    if (operation->watched || operation->control || (toggle && toggle->mechanism == MECHANISM__SESSION))
        watch_observe(session->watch, operation, sent->answer);
    if (session->housekeeping && operation->n_makes) {
        runner->execution->schema_objects++;
        runner->execution->refused_objects += sent->rule && !is_passing(sent->rule);
    }
    if (operation->counts_faults)
        fault_count_judge(session, operation, sent->answer);
    /* A build may lack a value that another one took, and a session may be past the point where it can change one. */
    if (sent->rule && !(toggle && sent->rule->class < ERROR_INTERNAL))
        session_judge_error(session, &(struct blame){.operation = operation, .statement = operation->statement}, sent);
}

static bool may_run(struct runner *runner, const Operation *operation)
{
    const struct transaction *transaction = &runner->transaction;
    struct owned *owned = runner->execution->owned;
    for (size_t i = 0; i < operation->n_needs; i++)
        if (!transaction_sees(transaction, owned, operation->needs[i]))
            return false;
    if (operation->control == CONTROL__COMMIT_PREPARED || operation->control == CONTROL__ROLLBACK_PREPARED)
        return transaction->prepare;
    return !operation->watched || watch_admit(runner->session->watch, operation);
}

static void doubt(struct runner *runner, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(runner->doubts, g_strdup(names[i]));
}

/* Sends a statement once. Returns the rule for its error, or NULL if it succeeded or was skipped. */
static const struct error_rule *attempt(struct runner *runner, struct member member, enum sending sending)
{
    struct session *session = runner->session;
    Operation *operation = member.operation;
    if (!may_run(runner, operation))
        return NULL;
    doubt(runner, operation->makes, operation->n_makes);
    doubt(runner, operation->drops, operation->n_drops);
    runner->transaction.watched |= operation->watched && (runner->transaction.begin || operation->control);

    note_start(runner, member);
    if (operation->toggle)
        before_toggle(runner, operation);
    struct line line = {operation->statement->sql, sending == PLANNED ? operation->position : 0};
    struct sent sent =
        session_send(session, &(struct batch){.operation = operation,
                                              .lines = {&line, 1},
                                              .keep_rows = operation->watched || operation->counts_faults,
                                              .retry = sending == RETRIED,
                                              .sequence = operation->started});
    note_end(runner, operation, sent.result);
    after_statement(runner, operation, &sent);
    if (!sent.rule)
        transaction_note(&runner->transaction, member, runner->execution->phrases, runner->execution->owned);
    runner->abandoned |= !session_connected(session);
    return sent.rule;
}

static void roll_back(struct runner *runner)
{
    struct session *session = runner->session;
    const struct phrases *phrases = runner->execution->phrases;
    const Operation *prepare = runner->transaction.prepare;
    struct lines lines = {0};
    if (prepare) {
        const char *id = db_quote_literal(session->arena, phrases->flavor, prepare->label);
        lines_add(&lines, arena_printf(session->arena, phrases->rollback_prepared_format, id), 0, session->arena);
    } else {
        lines = transcript_rollback(phrases, runner->transaction.begin, session->arena);
    }
    transaction_forget(&runner->transaction);
    if (!session_connected(session))
        return;

    Operation rollback = OPERATION__INIT;
    bool failed = false;
    note_start(runner, (struct member){&rollback, JOURNAL_ROLLBACK});
    for (size_t i = 0; i < lines.n_items && session_connected(session); i++)
        failed = session_send_sql(session, lines.items[i].sql).rule;
    note_end(runner, &rollback, "ok");
    if (prepare && failed)
        session_disconnect(session); /* the repair that follows has a connection that no toggle hinders */
    session_leave_transaction(session);
    if (session_connected(session))
        watch_rolled_back(session->watch);
    else
        runner->abandoned = true;
}

/* Rolls back, and sends again what the rest of the transaction relies on. */
static void reopen(struct runner *runner)
{
    g_autoptr(GArray) members = g_array_copy(runner->transaction.members);
    for (int failures = 1;; failures++) {
        roll_back(runner);
        const struct error_rule *rule = NULL;
        guint next = 0;
        while (next < members->len && !rule && !runner->abandoned)
            rule = attempt(runner, g_array_index(members, struct member, next++), REOPENING);
        if (!rule || runner->abandoned)
            return;
        if (is_passing(rule) && failures < ATTEMPTS)
            continue;
        runner->abandoned = g_array_index(members, struct member, next - 1).operation->control;
        if (runner->abandoned)
            return;
        g_array_remove_index(members, next - 1);
    }
}

static bool worth_retrying(const struct runner *runner, const Operation *operation)
{
    if (operation->control == CONTROL__COMMIT)
        return transaction_has_ddl(&runner->transaction);
    if (operation->control && operation->control != CONTROL__IMPLICIT_COMMIT)
        return operation->control != CONTROL__ROLLBACK;
    if (runner->execution->replaying) /* the case has the retries */
        return false;
    return operation->n_makes || operation->n_drops || runner->session->housekeeping;
}

/* MySQL can undo the whole transaction under any error's number, and only its next answer tells. */
static bool outlived_error(struct session *session)
{
    return !session_send_sql(session, "SELECT 1").rule && db_in_transaction(session->db);
}

static void recover(struct runner *runner, const Operation *failed, const struct error_rule *rule, bool retry)
{
    struct transaction *transaction = &runner->transaction;
    Control control = failed->control;
    bool ends = control == CONTROL__COMMIT || control == CONTROL__ROLLBACK || control == CONTROL__PREPARE;
    if (control == CONTROL__IMPLICIT_COMMIT) {
        /* The commit comes first, so it has happened unless the statement could not be parsed. */
        if (rule->class == ERROR_INVALID && transaction->begin)
            roll_back(runner);
        transaction_forget(transaction);
    } else if (!transaction->begin) {
        runner->abandoned = control == CONTROL__BEGIN && !retry;
        /* The index may stay all the same: its DROP can fail too, or another's REINDEX make it valid. */
        if (!control && repair_indexes(runner->session, failed))
            runner->lost = runner->session->node;
    } else if (ends && !retry) {
        roll_back(runner);
    } else if (control || runner->execution->phrases->error_aborts || rule->class == ERROR_CONFLICT ||
               transaction->watched || !outlived_error(runner->session)) {
        reopen(runner);
    }
    runner->abandoned |= !session_connected(runner->session);
}

static void run_statement(struct runner *runner, struct member member)
{
    for (int attempts = 1; !runner->abandoned; attempts++) {
        const struct error_rule *rule = attempt(runner, member, attempts == 1 ? PLANNED : RETRIED);
        if (!rule || runner->abandoned)
            return;
        bool retry = attempts < ATTEMPTS && is_passing(rule) && worth_retrying(runner, member.operation);
        recover(runner, member.operation, rule, retry);
        if (!retry)
            return;
    }
}

static void run_comparison(struct runner *runner, struct member member)
{
    if (!may_run(runner, member.operation))
        return;
    if (runner->transaction.begin)
        roll_back(runner);
    if (runner->abandoned)
        return;
    note_start(runner, member);
    note_end(runner, member.operation, comparison_run(runner->session, member.operation));
    runner->abandoned = !session_connected(runner->session);
}

static void end_disturbance(struct runner *runner)
{
    if (runner->disturbing && !runner->transaction.begin && !runner->transaction.prepare) {
        runner->disturbing = false;
        runner->execution->disturbances_ended++;
    }
}

void runner_run(struct runner *runner, Operation *operation, int32_t index)
{
    runner->abandoned |= !session_connected(runner->session) || execution_halted(runner->execution);
    if (runner->abandoned || (operation->pause_ms && !execution_sleep(runner->execution, operation->pause_ms)))
        return;
    if (operation->comparison)
        run_comparison(runner, (struct member){operation, index});
    else if (operation->statement)
        run_statement(runner, (struct member){operation, index});
    end_disturbance(runner);
    arena_reset(runner->session->arena);
}

void runner_end_action(struct runner *runner)
{
    struct session *session = runner->session;
    if (runner->transaction.begin || runner->transaction.prepare)
        roll_back(runner);
    transaction_forget(&runner->transaction);
    end_disturbance(runner);
    end_change(runner);
    runner->abandoned = false;
    if (!session_connected(session))
        session_disconnect(session);
    else if (!runner->lost && g_hash_table_size(runner->doubts))
        g_hash_table_remove_all(runner->doubts);
}

void runner_settle(struct runner *runner)
{
    runner_end_action(runner);
    session_leave_transaction(runner->session);
    if (runner->session->node)
        runner_connect(runner);
}
