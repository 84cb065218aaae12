#include "agent/check/counters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agent/check/excuses.h"
#include "agent/check/ledger.h"
#include "agent/check/row_sets.h"

enum { MAX_COUNTERS = 64, MAX_AMOUNT = 1 << 24 };

/* Its value lies between `acknowledged` and that plus `in_doubt`. */
struct counter {
    bool exists;
    int64_t acknowledged;
    int64_t in_doubt;
    int64_t at_risk; /* the part of `acknowledged` that a setting lets a crash take */
};

struct tally {
    struct counter counters[MAX_COUNTERS]; /* by key */
    struct hazard hazard;                  /* the first that there was */
    bool made_at_risk;                     /* so the rows themselves may go */
    uint64_t settled;
};

struct counters {
    pthread_mutex_t lock;
    GHashTable *tallies; /* by table */
};

struct counters *counters_new(void)
{
    struct counters *counters = g_new0(struct counters, 1);
    pthread_mutex_init(&counters->lock, NULL);
    counters->tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return counters;
}

void counters_free(struct counters *counters)
{
    g_hash_table_destroy(counters->tallies);
    pthread_mutex_destroy(&counters->lock);
    g_free(counters);
}

static bool well_formed(const Increment *increment)
{
    if (!increment->creates && increment->n_amounts != increment->n_keys)
        return false;
    for (size_t i = 0; i < increment->n_keys; i++)
        if (increment->keys[i] < 0 || increment->keys[i] >= MAX_COUNTERS ||
            (!increment->creates && (increment->amounts[i] <= 0 || increment->amounts[i] > MAX_AMOUNT)))
            return false;
    return true;
}

bool counters_admit(struct watch_session *session, const Watched *watched)
{
    struct counters *counters = session->watch->counters;
    const Increment *increment = watched->increment;
    bool admitted = well_formed(increment);
    pthread_mutex_lock(&counters->lock);
    const struct tally *tally = g_hash_table_lookup(counters->tallies, watched->table);
    for (size_t i = 0; admitted && !increment->creates && i < increment->n_keys; i++)
        admitted = tally && tally->counters[increment->keys[i]].exists;
    pthread_mutex_unlock(&counters->lock);
    return admitted;
}

static int64_t number_in(const char *cell)
{
    return cell ? strtoll(cell, NULL, 10) : -1;
}

void counters_observe(struct watch_session *session, const struct deed *deed, const struct db_result *result)
{
    const Increment *increment = deed->watched->increment;
    for (size_t i = 0; increment->returns_change && i < result->n_rows; i++) {
        const struct db_row *row = &result->rows[i];
        for (size_t j = 0; row->n_columns == 3 && j < increment->n_keys; j++) {
            if (increment->keys[j] != number_in(row->cells[0]))
                continue;
            session->watch->verdicts[CHECK_LEDGER]++;
            if (number_in(row->cells[2]) - number_in(row->cells[1]) == increment->amounts[j])
                continue;
            struct arena *arena = session->arena;
            Finding *finding = finding_new(arena, FINDING_KIND__ISOLATION, "ledger", node_name(session->node),
                                           "an increment returned old and new values that differ by another amount");
            watch_report(session->watch, arena, finding, deed->sql,
                         arena_printf(arena, "a difference of %" PRId64, increment->amounts[j]), row_text(row, arena));
        }
    }
}

static void count(struct tally *tally, const Increment *increment, enum ending ending, const struct hazard *hazard)
{
    bool at_risk = hazard->on_crash || hazard->on_failover;
    if (!tally->hazard.node || (hazard->on_crash && !tally->hazard.on_crash) || (at_risk && !tally->hazard.on_failover))
        tally->hazard = *hazard;
    tally->made_at_risk |= increment->creates && at_risk;
    for (size_t i = 0; i < increment->n_keys; i++) {
        struct counter *counter = &tally->counters[increment->keys[i]];
        if (increment->creates) {
            *counter = (struct counter){.exists = ending == COMMITTED};
        } else if (ending == IN_DOUBT) {
            counter->in_doubt += increment->amounts[i];
        } else {
            counter->acknowledged += increment->amounts[i];
            counter->at_risk += at_risk ? increment->amounts[i] : 0;
        }
    }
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
        struct tally *tally = g_hash_table_lookup(counters->tallies, watched->table);
        if (!watched->increment) {
            g_hash_table_remove(counters->tallies, watched->table);
        } else if (tally) {
            count(tally, watched->increment, ending, &hazard);
        } else if (watched->increment->creates) {
            tally = g_new0(struct tally, 1);
            tally->settled = deed->started;
            g_hash_table_insert(counters->tallies, g_strdup(watched->table), tally);
            count(tally, watched->increment, ending, &hazard);
        }
        pthread_mutex_unlock(&counters->lock);
    }
}

/* `value` is -1 for a row that is missing. */
static const char *excuse_for(struct visit *visit, const struct tally *tally, const struct counter *counter,
                              int64_t value)
{
    struct hazard hazard = tally->hazard;
    if (!tally->made_at_risk && value < counter->acknowledged - counter->at_risk)
        hazard.on_crash = hazard.on_failover = NULL;
    return excuses_for_loss(visit->watch, &hazard, tally->settled, visit->node);
}

static void report(struct visit *visit, const char *table, const struct tally *tally, int64_t key, int64_t value)
{
    struct arena *arena = visit->arena;
    const struct counter *counter = &tally->counters[key];
    bool short_of = value < counter->acknowledged;
    Finding *finding = finding_new(arena, FINDING_KIND__LOST_WRITE, "ledger", node_name(visit->node),
                                   short_of ? "a counter in \"%s\" is below its acknowledged increments"
                                            : "a counter in \"%s\" is above all increments that may have committed",
                                   table);
    const char *excuse = short_of ? excuse_for(visit, tally, counter, value) : NULL;
    if (excuse) {
        finding->excuse = (char *)excuse;
        finding->code = "excused";
    }
    const char *expected = arena_printf(arena, "%" PRId64, counter->acknowledged);
    if (counter->in_doubt)
        expected = arena_printf(arena, "%s to %" PRId64, expected, counter->acknowledged + counter->in_doubt);
    watch_report(visit->watch, arena, finding, arena_printf(arena, "SELECT n FROM %s WHERE k = %" PRId64, table, key),
                 expected, value < 0 ? "no row" : arena_printf(arena, "%" PRId64, value));
}

static void check_table(struct visit *visit, const char *table, struct tally *tally)
{
    uint64_t now = recorder_sequence(visit->watch->recorder);
    const struct contents *contents = visit_contents(visit);
    bool there = !contents || contents_table(contents, table) ||
                 contents_table(contents, db_quote_name(visit->arena, db_flavor(visit->db), table));
    const char *sql = arena_printf(visit->arena, "SELECT k, sum(n) FROM %s GROUP BY k", table);
    const struct db_result *result = there ? visit_query(visit, CHECK_LEDGER, sql) : &(struct db_result){0};
    bool reported = false;
    for (int64_t key = 0; result && key < MAX_COUNTERS; key++) {
        struct counter *counter = &tally->counters[key];
        if (!counter->exists)
            continue;
        int64_t value = -1;
        for (size_t i = 0; i < result->n_rows; i++)
            if (number_in(result->rows[i].cells[0]) == key)
                value = number_in(result->rows[i].cells[1]);
        visit->watch->verdicts[CHECK_LEDGER]++;
        if (!reported && (value < counter->acknowledged || value > counter->acknowledged + counter->in_doubt)) {
            report(visit, table, tally, key, value);
            reported = true;
        }
        /* What is at risk may still be only in memory. */
        *counter = (struct counter){.exists = value >= 0, .acknowledged = value, .at_risk = counter->at_risk};
    }
    if (result)
        tally->settled = now;
}

void counters_check(const struct round *round)
{
    GHashTableIter tallies;
    void *table, *tally;
    g_hash_table_iter_init(&tallies, round->visits[0].watch->counters->tallies);
    while (g_hash_table_iter_next(&tallies, &table, &tally))
        check_table(&round->visits[0], table, tally);
}
