#include <string.h>

#include "agent/executor/connection_log.h"
#include "agent/executor/session.h"
#include "agent/executor/tally.h"
#include "agent/node/node.h"
#include "agent/trial/recorder.h"
#include "agent/vars/node_pool.h"
#include "common/message.h"

enum { SHOWN_INVALID_STATEMENTS = 20 };

struct reading {
    const struct batch *batch;
    size_t completed;
    uint64_t *matched; /* for each line */
};

static void read_row(void *context, const struct db_row *row)
{
    const struct reading *reading = context;
    if (reading->completed == reading->batch->chief)
        reading->batch->reader.row(reading->batch->reader.context, row);
}

static void read_statement_end(void *context, uint64_t matched)
{
    struct reading *reading = context;
    if (reading->completed < reading->batch->lines.n_items)
        reading->matched[reading->completed++] = matched;
}

static const char *join_lines(struct session *session, struct lines lines)
{
    if (lines.n_items == 1)
        return lines.items[0].sql;
    g_string_truncate(session->text, 0);
    /* The line break ends a comment at the end of a user's statement. */
    for (size_t i = 0; i < lines.n_items; i++)
        g_string_append(g_string_append(session->text, i ? "\n;" : ""), lines.items[i].sql);
    return session->text->str;
}

static struct sent exchange(struct session *session, const struct batch *batch, uint64_t *matched)
{
    const char *sql = join_lines(session, batch->lines);
    struct reading reading = {batch, 0, matched};
    struct db_reader reader = {batch->reader.row ? read_row : NULL, read_statement_end, &reading};
    const struct db_result *answer =
        batch->keep_rows ? db_query(session->db, sql, 0) : db_stream(session->db, sql, 0, &reader);
    if (batch->keep_rows)
        matched[batch->chief] = answer->matched;
    struct sent sent = {answer, "ok", NULL, batch->lines.n_items, batch->lines.n_items, matched[batch->chief]};
    if (answer->status == DB_OK)
        return sent;

    sent.result = answer->status == DB_REFUSED && *answer->code ? g_intern_string(answer->code) : "unknown";
    sent.failed = MIN(answer->completed, batch->lines.n_items - 1);
    sent.rule = error_rule_for(db_flavor(session->db), answer, batch->lines.items[sent.failed].sql);
    /* PostgreSQL parses all of a batch before it runs any, and holds back its answers until the last. */
    bool unparsed = sent.rule->class == ERROR_INVALID && sent.failed == 0;
    sent.blamed = unparsed || answer->status != DB_REFUSED ? MAX(sent.failed, batch->chief) : sent.failed;
    return sent;
}

static void account(struct session *session, const struct batch *batch, const struct sent *sent,
                    const uint64_t *matched, uint64_t microseconds)
{
    const Operation *operation = batch->operation;
    size_t first = sent->blamed != sent->failed && db_alive(session->db) ? sent->blamed : 0;
    size_t last = MIN(sent->blamed, batch->lines.n_items - 1);
    for (size_t i = first; i <= last; i++) {
        const struct line *line = &batch->lines.items[i];
        struct logged_statement logged = {
            .sql = line->sql,
            .epoch = operation ? operation->epoch : 0,
            .position = line->position,
            .sequence = i == first ? session->flight.sequence : recorder_sequence(session->execution->recorder),
            .microseconds = i == MIN(batch->chief, last) ? microseconds : 0,
            .result = i < sent->failed ? "ok" : sent->result,
        };
        if (session->log)
            connection_log_add(session->log, &logged);
        if (operation && (line->position || batch->retry) && !session->housekeeping)
            tally_add(session->tally, operation->action, logged.result, matched[i], logged.microseconds);
    }
}

void flight_describe(const struct flight *flight, Finding *finding, struct arena *arena)
{
    const Operation *operation = flight->operation;
    finding->sequence = operation ? operation->started : flight->sequence;
    finding_add(arena, finding, "statement", flight->sql);
    if (operation && operation->statement)
        statement_add_features(operation->statement, finding, arena);
    for (size_t i = 0; operation && operation->comparison && i < operation->comparison->n_sides; i++)
        if (operation->comparison->sides[i]->query->sql == flight->sql)
            statement_add_features(operation->comparison->sides[i]->query, finding, arena);
}

static void note_loss(struct session *session)
{
    arena_free(session->loss.arena);
    struct arena *arena = arena_new();
    session->loss = (struct loss){session->node, node_disturbances(session->node), db_session_id(session->db),
                                  MESSAGE_NEW(arena, finding), arena};
    flight_describe(&session->flight, session->loss.details, arena);
}

struct sent session_send(struct session *session, const struct batch *batch)
{
    uint64_t only = 0;
    size_t count = batch->lines.n_items;
    uint64_t *matched = count == 1 ? &only : ARENA_ARRAY(session->arena, uint64_t, count);
    struct flight flight = {batch->operation, batch->lines.items[batch->chief].sql,
                            batch->sequence ? batch->sequence : recorder_sequence(session->execution->recorder),
                            g_get_monotonic_time()};
    pthread_mutex_lock(&session->lock);
    session->flight = flight;
    pthread_mutex_unlock(&session->lock);

    struct sent sent = exchange(session, batch, matched);
    uint64_t microseconds = (uint64_t)(g_get_monotonic_time() - flight.since);

    /* The monitor cancels under the lock, so a cancel is never late enough to hit the next statement. */
    pthread_mutex_lock(&session->lock);
    account(session, batch, &sent, matched, microseconds);
    if (!db_alive(session->db))
        note_loss(session);
    session->flight = (struct flight){0};
    pthread_mutex_unlock(&session->lock);

    /* The crash must halt the trial before the epoch can turn over, and its journal be gone. */
    if (sent.answer->status == DB_LOST && !*sent.answer->code &&
        node_disturbances(session->node) == session->disturbances)
        node_await_crash(session->node);
    return sent;
}

struct sent session_send_sql(struct session *session, const char *sql)
{
    return session_send(session, &(struct batch){.lines = {&(struct line){sql, 0}, 1}});
}

/* A few are enough to show what is wrong; the stats count them all. */
static void show_invalid(struct session *session, const struct blame *blame, const struct db_result *answer)
{
    struct execution *execution = session->execution;
    if (!execution->replaying && execution->invalid_statements++ < SHOWN_INVALID_STATEMENTS) {
        g_autofree char *sql = g_utf8_make_valid(blame->statement->sql, (gssize)strnlen(blame->statement->sql, 2000));
        recorder_event(execution->recorder, "INVALID_STATEMENT", "worker", session->name, "action",
                       blame->operation->action, "code", answer->code, "message", answer->message, "sql", sql, NULL);
    }
}

void session_judge_error(struct session *session, const struct blame *blame, const struct sent *sent)
{
    struct execution *execution = session->execution;
    const struct db_result *answer = sent->answer;
    enum error_class class = sent->rule->class;
    if (class == ERROR_HOST) {
        recorder_error(execution->recorder, "%s: %s: %s", node_name(session->node), sent->rule->reason,
                       answer->message);
        return;
    }
    const struct pool *pool = node_pool(session->node);
    if (error_allowed(blame->operation, sent->rule, answer->code) ||
        (class < ERROR_INTERNAL && pool_error_cause(pool, answer->code)))
        return;

    bool plan_broke_it = class == ERROR_INVALID && blame->proven_valid;
    if (class >= ERROR_UNEXPECTED || plan_broke_it) {
        g_autoptr(Arena) arena = arena_new();
        Finding *finding = error_finding(sent->rule, answer, blame->statement, node_name(session->node), arena);
        finding->sequence = blame->operation->started;
        finding->culprits = blame->settings.items;
        finding->n_culprits = blame->settings.n_items;
        recorder_finding(execution->recorder, finding);
    } else if (class == ERROR_INVALID || (session->housekeeping && class == ERROR_ORDINARY && db_alive(session->db))) {
        show_invalid(session, blame, answer);
    }
}
