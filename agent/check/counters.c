#include "agent/check/counters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agent/check/counter_model.h"
#include "agent/check/excuses.h"
#include "agent/check/ledger.h"
#include "agent/check/row_sets.h"

enum { MOST_FEATURES = 32 };

struct counter_table {
    struct counter_model model;
    struct hazard hazard; /* the first of the worst kind that there was */
    uint64_t settled;
    char *features[MOST_FEATURES + 1]; /* of all its increments, interned */
};

struct counters {
    pthread_mutex_t lock;
    GHashTable *tables; /* by name */
};

struct counters *counters_new(void)
{
    struct counters *counters = g_new0(struct counters, 1);
    pthread_mutex_init(&counters->lock, NULL);
    counters->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return counters;
}

void counters_free(struct counters *counters)
{
    g_hash_table_destroy(counters->tables);
    pthread_mutex_destroy(&counters->lock);
    g_free(counters);
}

bool counters_admit(struct watch_session *session, const Watched *watched)
{
    static const struct counter_model empty;
    struct counters *counters = session->watch->counters;
    pthread_mutex_lock(&counters->lock);
    const struct counter_table *table = g_hash_table_lookup(counters->tables, watched->table);
    bool admitted = counter_model_admits(table ? &table->model : &empty, watched->increment);
    pthread_mutex_unlock(&counters->lock);
    return admitted;
}

static int64_t number_in(const char *cell)
{
    return cell ? strtoll(cell, NULL, 10) : NO_COUNTER;
}

static Finding *blame(struct watch_session *session, const struct deed *deed, FindingKind kind, const char *message)
{
    const Increment *increment = deed->watched->increment;
    Finding *finding = finding_new(session->arena, kind, "ledger", node_name(session->node), "%s", message);
    finding->sequence = deed->started;
    finding->features = increment->features;
    finding->n_features = increment->n_features;
    return finding;
}

/* A sum that is wrong at the end cannot name its statement, but a count of rows can. */
static void judge_count(struct watch_session *session, struct deed *deed)
{
    size_t n_keys = deed->watched->increment->n_keys;
    if (deed->matched >= n_keys || watch_loss_excuse(session->watch))
        return;
    struct arena *arena = session->arena;
    Finding *finding =
        blame(session, deed, FINDING_KIND__LOST_WRITE, "an increment passed over a row that always exists");
    watch_report(session->watch, arena, finding, deed->sql, arena_printf(arena, "%zu rows", n_keys),
                 arena_printf(arena, "%" PRIu64 " rows", deed->matched));
    deed->partial = true;
}

void counters_observe(struct watch_session *session, struct deed *deed, const struct db_result *result)
{
    const Increment *increment = deed->watched->increment;
    judge_count(session, deed);
    for (size_t i = 0; increment->returns_change && i < result->n_rows; i++) {
        const struct db_row *row = &result->rows[i];
        for (size_t j = 0; row->n_columns == 3 && j < increment->n_keys; j++) {
            if (increment->keys[j] != number_in(row->cells[0]))
                continue;
            session->watch->verdicts[CHECK_LEDGER]++;
            if (number_in(row->cells[2]) - number_in(row->cells[1]) == increment->amounts[j])
                continue;
            struct arena *arena = session->arena;
            Finding *finding = blame(session, deed, FINDING_KIND__ISOLATION,
                                     "an increment returned old and new values that differ by another amount");
            watch_report(session->watch, arena, finding, deed->sql,
                         arena_printf(arena, "a difference of %" PRId64, increment->amounts[j]), row_text(row, arena));
        }
    }
}

static int severity(const struct hazard *hazard)
{
    return (hazard->node != NULL) + (hazard->on_failover != NULL) + 2 * (hazard->on_crash != NULL);
}

static void count(struct counter_table *table, const Increment *increment, enum ending ending,
                  const struct hazard *hazard)
{
    enum certainty acknowledged = hazard->on_crash || hazard->on_failover ? COMMIT_AT_RISK : COMMIT_DURABLE;
    if (severity(hazard) > severity(&table->hazard))
        table->hazard = *hazard;
    for (size_t i = 0; i < increment->n_features; i++) {
        guint count = g_strv_length(table->features);
        if (count < MOST_FEATURES && !g_strv_contains((const char *const *)table->features, increment->features[i]))
            table->features[count] = (char *)g_intern_string(increment->features[i]);
    }
    counter_model_add(&table->model, increment, ending == IN_DOUBT ? COMMIT_IN_DOUBT : acknowledged);
}

void counters_end(struct watch_session *session, enum ending ending)
{
    struct counters *counters = session->watch->counters;
    struct hazard hazard = {0};
    for (size_t i = 0; ending != ROLLED_BACK && i < session->transaction.n_deeds; i++) {
        const struct deed *deed = &session->transaction.deeds[i];
        const Watched *watched = deed->watched;
        if (deed->undone || (!watched->increment && !drops_table(watched)))
            continue;
        if (!hazard.node)
            hazard = excuses_hazard(session);
        pthread_mutex_lock(&counters->lock);
        struct counter_table *table = g_hash_table_lookup(counters->tables, watched->table);
        if (!table && watched->increment && watched->increment->creates) {
            table = g_new0(struct counter_table, 1);
            table->settled = deed->started;
            g_hash_table_insert(counters->tables, g_strdup(watched->table), table);
        }
        if (!watched->increment)
            g_hash_table_remove(counters->tables, watched->table);
        else if (table)
            count(table, watched->increment, deed->partial ? IN_DOUBT : ending, &hazard);
        pthread_mutex_unlock(&counters->lock);
    }
}

/* What a counter should have held, and did. */
struct reading {
    int64_t key;
    struct counter expected;
    int64_t value;
    enum counter_verdict verdict;
};

static const char *excuse_for(struct visit *visit, const struct counter_table *table, enum counter_verdict verdict)
{
    struct hazard hazard = verdict == COUNTER_BELOW_BY_RISK ? table->hazard : (struct hazard){0};
    return verdict == COUNTER_ABOVE ? NULL : excuses_for_loss(visit->watch, &hazard, table->settled, visit->node);
}

static void report(struct visit *visit, const char *name, struct counter_table *table, const struct reading *reading,
                   const char *excuse)
{
    struct arena *arena = visit->arena;
    Finding *finding = finding_new(arena, FINDING_KIND__LOST_WRITE, "ledger", node_name(visit->node),
                                   "a counter in \"%s\" is not the sum of its committed increments", name);
    finding->features = table->features;
    finding->n_features = g_strv_length(table->features);
    if (excuse) {
        finding->excuse = (char *)excuse;
        finding->code = "excused";
    }
    const struct counter *counter = &reading->expected;
    const char *expected = arena_printf(arena, "%" PRId64, counter->acknowledged);
    if (counter->in_doubt)
        expected = arena_printf(arena, "%s to %" PRId64, expected, counter->acknowledged + counter->in_doubt);
    watch_report(visit->watch, arena, finding,
                 arena_printf(arena, "SELECT n FROM %s WHERE k = %" PRId64, name, reading->key), expected,
                 reading->value == NO_COUNTER ? "no row" : arena_printf(arena, "%" PRId64, reading->value));
}

static int64_t value_of(const struct db_result *result, int64_t key)
{
    for (size_t i = 0; i < result->n_rows; i++)
        if (number_in(result->rows[i].cells[0]) == key)
            return number_in(result->rows[i].cells[1]);
    return NO_COUNTER;
}

/* Reports the first counter that is wrong with an excuse, and the first with none. */
static void check_table(struct visit *visit, const char *name, struct counter_table *table)
{
    uint64_t now = recorder_sequence(visit->watch->recorder);
    const struct contents *contents = visit_contents(visit);
    bool there = !contents || contents_table(contents, name) ||
                 contents_table(contents, db_quote_name(visit->arena, db_flavor(visit->db), name));
    const char *sql = arena_printf(visit->arena, "SELECT k, sum(n) FROM %s GROUP BY k", name);
    const struct db_result *result = there ? visit_query(visit, CHECK_LEDGER, sql) : &(struct db_result){0};
    if (!result)
        return;
    bool reported[2] = {false, false};
    for (int64_t key = 0; key < MAX_COUNTERS; key++) {
        struct reading reading = {key, table->model.counters[key], value_of(result, key), COUNTER_RIGHT};
        if (!reading.expected.exists)
            continue;
        visit->watch->verdicts[CHECK_LEDGER]++;
        reading.verdict = counter_model_settle(&table->model, key, reading.value);
        if (reading.verdict == COUNTER_RIGHT)
            continue;
        const char *excuse = excuse_for(visit, table, reading.verdict);
        if (!reported[excuse != NULL])
            report(visit, name, table, &reading, excuse);
        reported[excuse != NULL] = true;
    }
    table->settled = now;
}

void counters_check(const struct round *round)
{
    GHashTableIter tables;
    void *name, *table;
    g_hash_table_iter_init(&tables, round->visits[0].watch->counters->tables);
    while (g_hash_table_iter_next(&tables, &name, &table))
        check_table(&round->visits[0], name, table);
}
