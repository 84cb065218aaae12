#include "coordinator/report/model.h"

#include <string.h>

#include "common/bundle.h"
#include "common/files.h"
#include "coordinator/triage/summary.h"

enum { MAX_REPRO_BYTES = 1 << 20, MAX_ANALYZED_FAILURES = 100 };

const char *state_word(enum failure_state state)
{
    return state == STATE_NEW ? "new" : state == STATE_KNOWN ? "known" : "expected";
}

static bool load_sweep(struct report *report, uint64_t sweep, struct error *err)
{
    sqlite3_stmt *row =
        STORE_QUERY(report->store,
                    "SELECT id, scenario, state, note, planned, coalesce(started_ms, created_ms), ended_ms, rules"
                    " FROM sweeps LEFT JOIN rule_sets ON sweep = id WHERE ?1 IN (0, id) ORDER BY id DESC LIMIT 1",
                    SQL_INT(sweep));
    while (store_row(report->store, row)) {
        report->sweep = column_int(row, 0);
        report->scenario = arena_strdup(report->arena, column_text(row, 1));
        report->state = arena_strdup(report->arena, column_text(row, 2));
        report->note = arena_strdup(report->arena, column_text(row, 3));
        report->planned = column_int(row, 4);
        report->started_ms = column_int(row, 5);
        report->elapsed_ms = MAX(column_int(row, 6), report->started_ms) - report->started_ms;
        report->rules = column_message(row, 7, &rules__descriptor, report->arena);
    }
    if (report->sweep)
        return true;
    size_t newest = STORE_RUN(report->store, "SELECT max(id) FROM sweeps");
    return newest ? error_set(err, "there is no sweep %zu; the newest is %zu", (size_t)sweep, newest)
                  : error_set(err, "there is no sweep yet");
}

static void load_totals(struct report *report)
{
    const Summary *summary = report->summary = summary_load(report->store, report->sweep, report->arena);
    report->total = stats_total(summary->actions, summary->n_actions, report->arena);
    report->coverage = coverage_of(summary);
    for (size_t i = 0; i < summary->n_verdicts; i++)
        report->trials += summary->verdicts[i];
    if (strcmp(report->state, "running") != 0)
        return;
    uint64_t end = (uint64_t)g_get_real_time() / 1000;
    if (!store_claimed(report->dir)) {
        report->state = "interrupted";
        end = summary->start_ms + summary->n_periods * summary->period_ms;
    }
    report->elapsed_ms = MAX(end, report->started_ms) - report->started_ms;
}

static int by_number(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static size_t sort_distinct(uint64_t *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, by_number);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (numbers[i] != numbers[kept - 1])
            numbers[kept++] = numbers[i];
    return kept;
}

static void add_name(struct names *names, GHashTable *seen, const char *name, struct arena *arena)
{
    if (g_hash_table_contains(seen, name))
        return;
    char *copy = arena_strdup(arena, name);
    g_hash_table_add(seen, copy);
    ARENA_PUSH(arena, names, items, copy);
}

/* Rows come by state, so the first has the failure's state. */
static void count_findings(struct report *report, struct failure *failure)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) versions = g_hash_table_new(g_str_hash, g_str_equal);
    sqlite3_stmt *row = STORE_QUERY(report->store,
                                    "SELECT trial, seed, time_ms, agent, version, state, id FROM findings"
                                    " WHERE sweep = ? AND failure = ? ORDER BY state, id",
                                    SQL_INT(report->sweep), SQL_TEXT(failure->signature.id));
    failure->first_ms = UINT64_MAX;
    while (store_row(report->store, row)) {
        if (failure->count++ == 0) {
            failure->state = (enum failure_state)column_int(row, 5);
            failure->example = column_int(row, 6);
        }
        ARENA_PUSH(report->arena, failure, trials, column_int(row, 0));
        ARENA_PUSH(report->arena, failure, seeds, column_int(row, 1));
        uint64_t time_ms = column_int(row, 2);
        failure->first_ms = MIN(failure->first_ms, time_ms);
        add_name(&failure->hosts, hosts, column_text(row, 3), report->arena);
        add_name(&failure->versions, versions, column_text(row, 4), report->arena);
    }
    if (failure->count > 0) {
        failure->n_trials = sort_distinct(failure->trials, failure->n_trials);
        failure->n_seeds = sort_distinct(failure->seeds, failure->n_seeds);
    }
}

static const char *text_or_null(sqlite3_stmt *row, int column, struct arena *arena)
{
    return *column_text(row, column) ? arena_strdup(arena, column_text(row, column)) : NULL;
}

/* A user may have reduced the bundle since, so its own file comes first. */
static const char *read_repro(const struct report *report, const struct failure *failure)
{
    g_autofree char *path = g_build_filename(report->dir, failure->bundle, BUNDLE_REPRO, NULL);
    struct stat status;
    struct error ignored;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_REPRO_BYTES)
        return file_read(path, NULL, report->arena, &ignored);
    return failure->reduction && *failure->reduction->repro ? failure->reduction->repro : NULL;
}

static void load_bundle(struct report *report, struct failure *failure)
{
    sqlite3_stmt *row = STORE_QUERY(report->store,
                                    "SELECT finding, left_behind, reduction, b.sweep = ? AND state = ?"
                                    " FROM failures JOIN bundles b ON finding = bundle"
                                    " JOIN findings f ON f.id = finding WHERE failures.id = ?",
                                    SQL_INT(report->sweep), SQL_INT(failure->state), SQL_TEXT(failure->signature.id));
    while (store_row(report->store, row)) {
        if (column_int(row, 3))
            failure->example = column_int(row, 0);
        failure->left_behind = text_or_null(row, 1, report->arena);
        failure->reduction = column_message(row, 2, &reduction__descriptor, report->arena);
        failure->bundle = arena_printf(report->arena, "failures/%s", failure->signature.id);
        failure->repro = read_repro(report, failure);
    }
}

static void load_example(struct report *report, struct failure *failure)
{
    sqlite3_stmt *row = STORE_QUERY(
        report->store, "SELECT raw, gist, place, rule FROM findings JOIN evidence ON finding = id WHERE id = ?",
        SQL_INT(failure->example));
    while (store_row(report->store, row)) {
        failure->finding = column_message(row, 0, &finding__descriptor, report->arena);
        failure->gist = column_message(row, 1, &finding__descriptor, report->arena);
        failure->place = column_message(row, 2, &trial_place__descriptor, report->arena);
        uint64_t rule = column_int(row, 3);
        if (report->rules && rule > 0 && rule <= report->rules->n_rules)
            failure->rule = report->rules->rules[rule - 1];
    }
}

static void load_failures(struct report *report, const char *only)
{
    sqlite3_stmt *row = STORE_QUERY(
        report->store,
        "SELECT id, fixed_after < ?1, (SELECT baseline FROM known_from_baseline WHERE sweep = ?1 AND failure = f.id),"
        "  EXISTS (SELECT 1 FROM sweeps s WHERE s.id < ?1"
        "          AND EXISTS (SELECT 1 FROM findings WHERE sweep = s.id AND failure = f.id)),"
        "  (SELECT baseline FROM baseline_answers WHERE sweep = ?1 AND failure = f.id)"
        " FROM failures f WHERE ?2 IN ('', id) AND EXISTS (SELECT 1 FROM findings WHERE sweep = ?1 AND failure = f.id)",
        SQL_INT(report->sweep), SQL_TEXT(only));
    while (store_row(report->store, row)) {
        struct failure failure = {.signature = failure_load(report->store, column_text(row, 0), report->arena)};
        count_findings(report, &failure);
        load_bundle(report, &failure);
        load_example(report, &failure);
        if (!failure.finding || !failure.gist || !failure.place)
            continue;
        failure.kind = failure.finding->kind;
        failure.forms =
            STORE_RUN(report->store, "SELECT count(DISTINCT own) FROM findings WHERE sweep = ? AND failure = ?",
                      SQL_INT(report->sweep), SQL_TEXT(failure.signature.id));
        failure.came_back = failure.state == STATE_NEW && (column_int(row, 1) || (failure.rule && failure.rule->fixed));
        failure.baseline = text_or_null(row, 2, report->arena);
        failure.clean_baseline = failure.baseline ? NULL : text_or_null(row, 4, report->arena);
        failure.first_seen = !column_int(row, 3);
        if (failure.baseline && failure.state == STATE_NEW)
            failure.state = STATE_KNOWN;
        report->by_state[failure.state]++;
        ARENA_PUSH(report->arena, report, failures, failure);
    }
}

static size_t severity_rank(FindingKind kind)
{
    static const FindingKind worst_first[] = {
        FINDING_KIND__CORRUPTION,    FINDING_KIND__LOST_WRITE,  FINDING_KIND__CRASH,      FINDING_KIND__WRONG_RESULT,
        FINDING_KIND__ISOLATION,     FINDING_KIND__REPLICATION, FINDING_KIND__HANG,       FINDING_KIND__INTERNAL_ERROR,
        FINDING_KIND__START_FAILURE, FINDING_KIND__ASSERT,      FINDING_KIND__SERVER_LOG,
    };
    size_t rank = 0;
    while (rank < G_N_ELEMENTS(worst_first) && worst_first[rank] != kind)
        rank++;
    return rank;
}

static int by_importance(const void *a, const void *b)
{
    const struct failure *left = a, *right = b;
    const uint64_t keys[][2] = {
        {left->state, right->state},
        {right->came_back, left->came_back},
        {right->first_seen, left->first_seen},
        {severity_rank(left->kind), severity_rank(right->kind)},
        {left->signature.coarse, right->signature.coarse},
        {right->count, left->count},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return by_number(&keys[i][0], &keys[i][1]);
    return strcmp(left->signature.id, right->signature.id);
}

bool report_load(struct report *report, uint64_t sweep, struct error *err)
{
    const char *only = report->request->failure;
    if (*only) {
        if (!(only = failure_find(report->store, only, report->arena, err)))
            return false;
        struct signature merged = failure_load(report->store, only, report->arena);
        only = arena_strdup(report->arena, merged.id);
        if (sweep == 0)
            sweep = STORE_RUN(report->store,
                              "SELECT max(id) FROM sweeps s"
                              " WHERE EXISTS (SELECT 1 FROM findings WHERE sweep = s.id AND failure = ?)",
                              SQL_TEXT(only));
    }
    if (!load_sweep(report, sweep, err))
        return false;
    load_totals(report);
    load_failures(report, only);
    if (report->n_failures == 0)
        return !*only || error_set(err, "sweep %zu has no failure %s", (size_t)report->sweep, only);
    qsort(report->failures, report->n_failures, sizeof *report->failures, by_importance);
    g_autoptr(GHashTable) values = suspects_index(report);
    for (size_t i = 0; i < MIN(report->n_failures, MAX_ANALYZED_FAILURES); i++)
        suspects_find(report, values, &report->failures[i]);
    return true;
}
