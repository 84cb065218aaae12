#include "agent/check/comparison.h"

#include <inttypes.h>
#include <string.h>

#include "agent/check/comparison_answer.h"
#include "agent/node/node.h"
#include "agent/reduce/narrow.h"
#include "agent/reduce/tree.h"
#include "agent/trial/recorder.h"
#include "agent/vars/node_pool.h"
#include "common/message.h"

/* DDL that ignores snapshots spoils a comparison only in a narrow race, so a difference that shows in this many
 * snapshots in a row is not its doing. */
enum { SNAPSHOTS = 3 };

/* One narrowing may take this long. Beyond a first few, they together take at most half of one worker's time. */
enum { NARROWING_MS = 2000, NARROWING_CREDIT_MS = 4000, NARROWING_SHARE = 2 };

struct inquiry {
    struct session *session;
    const struct phrases *phrases;
    const Operation *operation;
    const Comparison *comparison;
    struct arena *arena;
    struct settings pins;
    const char *result;

    bool opened;   /* the opening has been sent */
    bool spoiled;  /* the snapshot was lost, so there is no verdict */
    bool over;     /* nothing more is to be asked */
    bool valid;    /* the first side ran, so its text is a valid statement */
    bool drafting; /* the statements are shrunk ones, which may be invalid */
};

static void send_each(struct inquiry *inquiry, struct lines lines)
{
    for (size_t i = 0; i < lines.n_items && session_connected(inquiry->session); i++)
        session_send(inquiry->session, &(struct batch){.operation = inquiry->operation, .lines = {&lines.items[i], 1}});
}

static void close_snapshot(struct inquiry *inquiry)
{
    struct lines lines = {0};
    if (inquiry->opened)
        transcript_closing(&lines, inquiry->phrases, inquiry->pins, inquiry->arena);
    send_each(inquiry, lines);
    session_leave_transaction(inquiry->session);
    inquiry->opened = false;
}

/* Where the parts of a side's batch begin. */
struct layout {
    size_t settings, before, query;
};

static void judge_error(struct inquiry *inquiry, const Side *side, struct settings settings, struct layout layout,
                        const struct sent *sent)
{
    if (sent->blamed < layout.before || sent->blamed > layout.query)
        return;
    const Statement *statement =
        sent->blamed == layout.query ? side->query : side->before[sent->blamed - layout.before];
    /* These differ from the first side only in what steers the plan. */
    static const char *const same_question[] = {"settings", "fence", "hints", NULL};
    bool proven_valid = inquiry->valid && statement == side->query && g_strv_contains(same_question, side->check);
    session_judge_error(inquiry->session, &(struct blame){inquiry->operation, statement, settings, proven_valid}, sent);
}

static void recover(struct inquiry *inquiry, const Side *side, struct settings settings, uint32_t position,
                    struct layout layout, const struct sent *sent)
{
    enum error_class class = sent->rule->class;
    size_t failed = sent->failed;
    if (!inquiry->drafting && strcmp(inquiry->result, "ok") == 0)
        inquiry->result = sent->result;
    if (!inquiry->drafting)
        judge_error(inquiry, side, settings, layout, sent);

    struct lines cleanup = {0};
    settings.n_items = failed < layout.settings ? 0 : MIN(settings.n_items, failed - layout.settings);
    transcript_cleanup(&cleanup, inquiry->phrases, inquiry->comparison, side, settings,
                       failed > layout.query ? 0 : position, true, inquiry->arena);
    send_each(inquiry, cleanup);

    inquiry->over = !session_connected(inquiry->session) || (class == ERROR_CANCELLED && !inquiry->valid);
    if (class == ERROR_CONFLICT || failed < layout.settings || failed > layout.query ||
        (inquiry->comparison->writes && class == ERROR_CANCELLED)) {
        inquiry->spoiled = true;
        close_snapshot(inquiry);
    }
}

/* One round trip. `position` is 0 when a side is asked again. False if there is no answer. */
static bool ask(struct inquiry *inquiry, const Side *side, struct settings settings, uint32_t position,
                struct query_answer *answer)
{
    if (inquiry->over)
        return false;
    struct batch batch = {.operation = inquiry->operation};
    struct lines *lines = &batch.lines;
    if (!inquiry->opened)
        transcript_opening(lines, inquiry->phrases, inquiry->comparison, inquiry->pins, inquiry->arena);
    inquiry->opened = true;
    struct layout layout = {.settings = lines->n_items, .before = lines->n_items + settings.n_items};
    transcript_question(lines, inquiry->phrases, side, settings, position, inquiry->arena);
    batch.chief = layout.query = lines->n_items - 1;
    transcript_cleanup(lines, inquiry->phrases, inquiry->comparison, side, settings, position, false, inquiry->arena);
    if (!side->touched)
        batch.reader = (struct db_reader){.row = query_answer_add_row, .context = answer};

    struct sent sent = session_send(inquiry->session, &batch);
    if (sent.rule)
        recover(inquiry, side, settings, position, layout, &sent);
    else if (side->touched)
        query_answer_add_count(answer, sent.matched);
    return !sent.rule && !inquiry->spoiled;
}

/* Whether `side` gives an answer under `settings`, and another one than `expected`. */
static bool differs(struct inquiry *inquiry, const Side *side, struct settings settings, uint32_t position,
                    const struct query_answer *expected, bool *answered)
{
    struct query_answer answer;
    query_answer_init(&answer, inquiry->comparison->ordered);
    *answered = ask(inquiry, side, settings, position, &answer);
    bool different = *answered && !query_answers_equal(&answer, expected);
    query_answer_clear(&answer);
    return different;
}

/* Leaves out every setting that the difference can do without. */
static struct settings smallest_settings(struct inquiry *inquiry, const Side *side, const struct query_answer *expected)
{
    struct settings needed = SETTINGS_OF(side, settings);
    for (size_t place = 0; place < needed.n_items;) {
        struct settings fewer = {0};
        for (size_t i = 0; i < needed.n_items; i++)
            if (i != place)
                ARENA_PUSH(inquiry->arena, &fewer, items, needed.items[i]);
        bool answered;
        if (differs(inquiry, side, fewer, 0, expected, &answered))
            needed = fewer;
        else
            place++;
    }
    return needed;
}

static char *side_text(const struct inquiry *inquiry, const Side *side, struct settings settings)
{
    struct lines lines = {0};
    transcript_question(&lines, inquiry->phrases, side, settings, 0, inquiry->arena);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < lines.n_items; i++)
        g_string_append_printf(text, "%s%s", i ? ";\n" : "", lines.items[i].sql);
    return arena_strdup(inquiry->arena, text->str);
}

static Finding *describe(const struct inquiry *inquiry, const Side *side, struct settings culprits,
                         const struct query_answer *expected, const struct query_answer *actual)
{
    struct arena *arena = inquiry->arena;
    const Side *first = inquiry->comparison->sides[0];
    const char *missing = query_answer_surplus(expected, actual, arena);
    const char *extra = query_answer_surplus(actual, expected, arena);
    Finding *finding =
        finding_new(arena, FINDING_KIND__WRONG_RESULT, side->check, node_name(inquiry->session->node),
                    "two ways to ask one question give different answers, of %" PRIu64 " and %" PRIu64 " rows",
                    expected->n_rows, actual->n_rows);
    finding->sequence = inquiry->operation->started;
    finding->culprits = culprits.items;
    finding->n_culprits = culprits.n_items;
    Comparison pair = COMPARISON__INIT;
    pair.sides = (Side *[]){(Side *)first, (Side *)side};
    pair.n_sides = 2;
    tree_add_features(&(Operation){.comparison = &pair}, finding, arena);
    finding_add(arena, finding, "statement", side_text(inquiry, first, SETTINGS_OF(first, settings)));
    finding_add(arena, finding, "expected", query_answer_describe(expected, arena));
    finding_add(arena, finding, "other statement", side_text(inquiry, side, culprits));
    finding_add(arena, finding, "actual", query_answer_describe(actual, arena));
    if (missing)
        finding_add(arena, finding, "missing rows", missing);
    if (extra)
        finding_add(arena, finding, "extra rows", extra);
    return finding;
}

/* NULL unless `side` differs again and the first side then repeats itself. */
static Finding *confirm(struct inquiry *inquiry, const Side *side, const struct query_answer *first_answer)
{
    const Side *first = inquiry->comparison->sides[0];
    struct settings culprits = smallest_settings(inquiry, side, first_answer);
    struct query_answer actual;
    struct query_answer expected;
    query_answer_init(&actual, inquiry->comparison->ordered);
    query_answer_init(&expected, inquiry->comparison->ordered);
    query_answer_keep_rows(&actual);
    query_answer_keep_rows(&expected);
    bool holds = ask(inquiry, side, culprits, 0, &actual) && !query_answers_equal(&actual, first_answer) &&
                 ask(inquiry, first, SETTINGS_OF(first, settings), 0, &expected) &&
                 query_answers_equal(&expected, first_answer);
    Finding *finding = holds ? describe(inquiry, side, culprits, &expected, &actual) : NULL;
    query_answer_clear(&actual);
    query_answer_clear(&expected);
    return finding;
}

static bool pair_differs(const Comparison *pair, void *data)
{
    struct inquiry *inquiry = data;
    struct query_answer expected;
    query_answer_init(&expected, pair->ordered);
    bool answered =
        !inquiry->spoiled && ask(inquiry, pair->sides[0], SETTINGS_OF(pair->sides[0], settings), 0, &expected);
    bool different =
        answered && differs(inquiry, pair->sides[1], SETTINGS_OF(pair->sides[1], settings), 0, &expected, &answered);
    query_answer_clear(&expected);
    return different;
}

/* The finding for the smallest statements that still differ, or NULL. */
static Finding *narrow(struct inquiry *inquiry, const Side *suspect, struct settings culprits)
{
    Side second = *suspect;
    second.settings = culprits.items;
    second.n_settings = culprits.n_items;
    Comparison pair = *inquiry->comparison;
    pair.sides = (Side *[]){pair.sides[0], &second};
    pair.n_sides = 2;
    inquiry->drafting = true;
    const Comparison *whole = inquiry->comparison;
    const Comparison *smallest = narrow_pair(&pair, pair_differs, inquiry,
                                             execution_ms(inquiry->session->execution, NARROWING_MS), inquiry->arena);
    struct query_answer expected;
    query_answer_init(&expected, pair.ordered);
    inquiry->comparison = smallest ? smallest : whole;
    Finding *finding =
        smallest && ask(inquiry, smallest->sides[0], SETTINGS_OF(smallest->sides[0], settings), 0, &expected)
            ? confirm(inquiry, smallest->sides[1], &expected)
            : NULL;
    inquiry->comparison = whole;
    query_answer_clear(&expected);
    return finding;
}

static Finding *narrow_if_affordable(struct inquiry *inquiry, const Side *suspect, Finding *finding)
{
    struct execution *execution = inquiry->session->execution;
    int64_t began = g_get_monotonic_time(), paid_at = MAX(execution->narrowing_paid_at, began);
    if (execution->replaying || paid_at - began > (int64_t)execution_ms(execution, NARROWING_CREDIT_MS) * 1000)
        return finding;
    Finding *narrowed = narrow(inquiry, suspect, SETTINGS_OF(finding, culprits));
    execution->narrowing_paid_at =
        MAX(execution->narrowing_paid_at, began) + NARROWING_SHARE * (g_get_monotonic_time() - began);
    if (!narrowed)
        return finding;
    narrowed->narrowed = true;
    finding_add(inquiry->arena, narrowed, "whole statement", inquiry->comparison->sides[0]->query->sql);
    return narrowed;
}

static uint32_t position_after(const Side *side, uint32_t position)
{
    return position ? position + (uint32_t)(side->n_before + 1 + side->n_after) : 0;
}

/* NULL also for a difference that may be the doing of DDL; then `*doubtful` is set. */
static Finding *compare_in_snapshot(struct inquiry *inquiry, int snapshot, bool *doubtful)
{
    struct execution *execution = inquiry->session->execution;
    bool on_primary = node_role(inquiry->session->node) == NODE_PRIMARY;
    uint64_t mark = on_primary ? execution_calm_mark(execution) : execution->calm_at_catch_up;
    uint32_t position = snapshot == 1 ? inquiry->operation->position : 0;
    const Comparison *comparison = inquiry->comparison;
    const Side *first = comparison->sides[0];
    bool planned = position;
    struct query_answer expected;
    query_answer_init(&expected, comparison->ordered);
    inquiry->valid = false;
    inquiry->valid = ask(inquiry, first, SETTINGS_OF(first, settings), position, &expected);

    const Side *suspect = NULL;
    size_t verdicts = 0;
    for (size_t i = 1; i < comparison->n_sides; i++) {
        const Side *side = comparison->sides[i];
        position = position_after(comparison->sides[i - 1], position);
        bool answered;
        if (differs(inquiry, side, SETTINGS_OF(side, settings), position, &expected, &answered) && !suspect)
            suspect = side;
        if (answered && inquiry->valid && planned) {
            session_count_verdict(inquiry->session, side->check);
            verdicts++;
        }
    }
    if (verdicts)
        session_count_verdict(inquiry->session, "cross-checked queries");
    Finding *finding = suspect && inquiry->valid && !inquiry->spoiled ? confirm(inquiry, suspect, &expected) : NULL;
    *doubtful = finding && snapshot < SNAPSHOTS && !execution_calm_since(execution, mark);
    finding = finding && !*doubtful ? narrow_if_affordable(inquiry, suspect, finding) : NULL;
    close_snapshot(inquiry);
    query_answer_clear(&expected);
    return finding;
}

const char *comparison_run(struct session *session, const Operation *operation)
{
    struct execution *execution = session->execution;
    const struct pool *pool = node_pool(session->node);
    struct inquiry inquiry = {.session = session,
                              .phrases = execution->phrases,
                              .operation = operation,
                              .comparison = operation->comparison,
                              .arena = session->arena,
                              .pins = pool_session_pins(pool),
                              .result = "ok"};
    bool doubtful = inquiry.comparison->n_sides > 0;
    for (int snapshot = 1; doubtful; snapshot++) {
        Finding *finding = compare_in_snapshot(&inquiry, snapshot, &doubtful);
        if (finding)
            recorder_finding(execution->recorder, finding);
    }
    return inquiry.result;
}
