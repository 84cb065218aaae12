/* The life of a trial or a task, through its attempts. */
#include <inttypes.h>
#include <stdio.h>

#include "coordinator/scheduler/state.h"

enum { TROUBLE_SHOWN = 1024 };

/* The attempts that may be lost, or go wrong, before a job is given up. */
enum { LOSS_LIMIT = 6, ERROR_LIMIT = 3 };

static void insert(struct scheduler *scheduler, struct job *job)
{
    STORE_RUN(scheduler->store, "INSERT INTO jobs (trial, kind, finding, install) VALUES (?, ?, ?, ?)",
              SQL_INT(job->trial), SQL_INT(job->kind), SQL_INT(job->finding), SQL_TEXT(job->install));
    job->id = (uint64_t)sqlite3_last_insert_rowid(store_db(scheduler->store));
}

struct job *job_new_trial(struct scheduler *scheduler, struct sweep *sweep, size_t lane, const InstallFit *fit)
{
    struct store *store = scheduler->store;
    struct job *job = g_new0(struct job, 1);
    job->kind = LEASE_KIND__TRIAL;
    job->sweep = sweep;
    job->plan = sweep_trial(sweep->request, lane, sweep->next[lane]++);
    job->scenario = sweep_scenario(sweep->request, fit, job->plan.seed);
    job->install = g_strdup(sweep_lane_install(sweep->request, lane));
    STORE_RUN(store, "REPLACE INTO lanes VALUES (?, ?, ?)", SQL_INT(sweep->id), SQL_INT(lane),
              SQL_INT(sweep->next[lane]));
    STORE_RUN(store, "INSERT INTO trials (sweep, seed, first_run, scenario) VALUES (?, ?, ?, ?)", SQL_INT(sweep->id),
              SQL_INT(job->plan.seed), SQL_INT(job->plan.first_run), SQL_INT(job->scenario));
    job->trial = (uint64_t)sqlite3_last_insert_rowid(store_db(store));
    insert(scheduler, job);
    if (!sweep->started_ms) {
        sweep->started_ms = scheduler->now_ms;
        STORE_RUN(store, "UPDATE sweeps SET started_ms = ? WHERE id = ?", SQL_INT(sweep->started_ms),
                  SQL_INT(sweep->id));
    }
    return job;
}

void job_queue_task(struct scheduler *scheduler, uint64_t sweep_id, uint64_t trial, uint64_t finding,
                    const char *install, LeaseKind done)
{
    struct sweep *sweep = sweep_find(scheduler, sweep_id);
    if (!sweep || sweep->ending || done == LEASE_KIND__BASELINE)
        return;
    bool reduce = done == LEASE_KIND__TRIAL && sweep->request->reduce_ms;
    if (!reduce && !*sweep->request->baseline)
        return;
    struct job *job = g_new0(struct job, 1);
    job->kind = reduce ? LEASE_KIND__REDUCTION : LEASE_KIND__BASELINE;
    job->sweep = sweep;
    job->trial = trial;
    job->finding = finding;
    job->install = g_strdup(reduce ? install : sweep->request->baseline);
    insert(scheduler, job);
    job_wait(scheduler, job);
}

void job_wait(struct scheduler *scheduler, struct job *job)
{
    GQueue *queue = job->kind == LEASE_KIND__TRIAL ? &job->sweep->waiting_trials : &job->sweep->waiting_tasks;
    /* A baseline replay is short, and decides the exit status. */
    (job->kind == LEASE_KIND__BASELINE ? g_queue_push_head : g_queue_push_tail)(queue, job);
    scheduler->more_work = true;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    g_free(job->install);
    g_free(job->avoid);
    g_free(job);
}

static void retire(struct scheduler *scheduler, struct job *job)
{
    STORE_RUN(scheduler->store, "DELETE FROM jobs WHERE id = ?", SQL_INT(job->id));
    job_free(job);
}

void job_skip(struct scheduler *scheduler, struct job *job)
{
    job_queue_task(scheduler, job->sweep->id, job->trial, job->finding, job->install, job->kind);
    retire(scheduler, job);
}

uint64_t stats_statements(const Stats *stats)
{
    uint64_t total = 0;
    for (size_t i = 0; stats && i < stats->n_actions; i++)
        total += MIN(stats->actions[i]->total, UINT32_MAX);
    return total;
}

static void end_trial(struct scheduler *scheduler, struct job *job, TrialPlace *place, const Result *result,
                      Outcome outcome)
{
    struct store *store = scheduler->store;
    /* A retry that passes hides nothing that an earlier attempt found. */
    bool alarm = STORE_RUN(store, "SELECT alarm FROM trials WHERE id = ?", SQL_INT(job->trial));
    if (alarm && outcome.verdict != VERDICT__FAIL && outcome.verdict != VERDICT__ERROR) {
        outcome.reason = outcome.verdict == VERDICT__PASS ? "an earlier attempt had a finding" : outcome.reason;
        outcome.verdict = VERDICT__FAIL;
    }
    TrialResult record = TRIAL_RESULT__INIT;
    place->time_ms = scheduler->now_ms;
    record.place = place;
    record.outcome = &outcome;
    record.stats = result->stats;
    record.rolls = result->rolls;
    record.n_rolls = result->n_rolls;
    triage_add_result(scheduler->triage, &record);
    STORE_RUN(store,
              "UPDATE sweeps SET passed = passed + ?, failed = failed + ?, inconclusive = inconclusive + ?,"
              " errors = errors + ?, alarms = alarms + ?, statements = statements + ? WHERE id = ?",
              SQL_INT(outcome.verdict == VERDICT__PASS), SQL_INT(outcome.verdict == VERDICT__FAIL),
              SQL_INT(outcome.verdict == VERDICT__INCONCLUSIVE), SQL_INT(outcome.verdict == VERDICT__ERROR),
              SQL_INT(alarm), SQL_INT(stats_statements(result->stats)), SQL_INT(job->sweep->id));
    scheduler->totals.trials++;
    retire(scheduler, job);
}

static Outcome outcome_of(Verdict verdict, const char *reason)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.verdict = verdict;
    outcome.reason = (char *)reason;
    return outcome;
}

static Outcome cut_off_outcome(void)
{
    return outcome_of(VERDICT__INCONCLUSIVE, "cut off by the end of its sweep");
}

void job_cut_off(struct scheduler *scheduler, struct job *job)
{
    if (job->kind != LEASE_KIND__TRIAL) {
        retire(scheduler, job);
        return;
    }
    TrialPlace *place = job_place(scheduler, job);
    end_trial(scheduler, job, place, &(Result)RESULT__INIT, cut_off_outcome());
}

TrialPlace *job_place(struct scheduler *scheduler, const struct job *job)
{
    TrialPlace *place = MESSAGE_NEW(scheduler->scratch, trial_place);
    place->sweep = job->sweep->id;
    place->trial = job->trial;
    place->seed = job->plan.seed;
    place->scenario = job->sweep->request->scenarios[job->scenario]->name;
    place->install = job->install;
    place->server = MESSAGE_NEW(scheduler->scratch, server_info);
    return place;
}

static void retry(struct scheduler *scheduler, struct job *job)
{
    STORE_RUN(scheduler->store, "UPDATE jobs SET lease = 0, setbacks = ?, avoid = ? WHERE id = ?",
              SQL_INT(job->setbacks), SQL_TEXT(job->avoid ? job->avoid : ""), SQL_INT(job->id));
    job_wait(scheduler, job);
}

/* Why the host or Squall could not do the job, or NULL. */
static const char *error_of(const Result *result)
{
    if (!result->outcome)
        return *result->trouble ? result->trouble : NULL;
    Verdict verdict = result->outcome->verdict;
    if (verdict == VERDICT__PASS || verdict == VERDICT__FAIL || verdict == VERDICT__INCONCLUSIVE)
        return NULL;
    return *result->outcome->reason ? result->outcome->reason : "the trial gave no verdict";
}

/* Whether the job gets another attempt, after one that gave nothing of use. */
static bool deserves_retry(struct scheduler *scheduler, const struct lease *lease, struct job *job,
                           const Result *result)
{
    if (error_of(result)) {
        g_free(job->avoid);
        job->avoid = g_strdup(lease->agent->owner);
        return ++job->setbacks < ERROR_LIMIT && dispatch_elsewhere(scheduler, job, lease->agent);
    }
    return result->handed_back || ++job->setbacks < LOSS_LIMIT;
}

static void conclude_trial(struct scheduler *scheduler, const struct lease *lease, struct job *job,
                           const Result *result)
{
    const char *error = error_of(result);
    if (error || result->outcome)
        member_note_error(scheduler, lease->agent, job->sweep, error);
    Outcome outcome = result->outcome ? *result->outcome : outcome_of(VERDICT__ERROR, "its agents kept getting lost");
    if (error) {
        outcome.verdict = VERDICT__ERROR;
        outcome.reason = (char *)error;
    }
    if (job->sweep->closed && !result->outcome && !error) {
        outcome = cut_off_outcome();
        outcome.wall_s = lease_age_s(scheduler, lease);
    } else if (!job->sweep->closed && outcome.verdict == VERDICT__ERROR &&
               deserves_retry(scheduler, lease, job, result)) {
        retry(scheduler, job);
        return;
    }
    end_trial(scheduler, job, lease->place, result, outcome);
}

static void conclude_task(struct scheduler *scheduler, const struct lease *lease, struct job *job, const Result *result)
{
    if (job->kind == LEASE_KIND__REDUCTION && result->reduction) {
        triage_add_reduction(scheduler->triage, job->finding, result->reduction);
    } else if (job->kind == LEASE_KIND__BASELINE && result->replay) {
        triage_add_baseline(scheduler->triage, job->finding, job->install, result->replay);
    } else if (!job->sweep->ending && deserves_retry(scheduler, lease, job, result)) {
        retry(scheduler, job);
        return;
    } else if (error_of(result)) {
        g_autofree char *why = tame_text(error_of(result), TROUBLE_SHOWN);
        fprintf(stderr, "squall: a failure of trial %" PRIu64 " could not be %s: %s\n", job->trial,
                job->kind == LEASE_KIND__REDUCTION ? "reduced" : "replayed on the baseline", why);
    }
    job_skip(scheduler, job);
}

void job_conclude(struct scheduler *scheduler, struct lease *lease, const Result *result)
{
    struct job *job = g_steal_pointer(&lease->job);
    if (job)
        (job->kind == LEASE_KIND__TRIAL ? conclude_trial : conclude_task)(scheduler, lease, job, result);
}

void jobs_load(struct scheduler *scheduler)
{
    struct store *store = scheduler->store;
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT jobs.id, kind, sweep, trial, finding, seed, first_run, scenario,"
                                           " install, attempts, setbacks, avoid, lease"
                                           " FROM jobs CROSS JOIN trials ON trials.id = trial ORDER BY jobs.id");
    while (store_row(store, row)) {
        struct job *job = g_new(struct job, 1);
        *job = (struct job){
            .id = column_int(row, 0),
            .kind = (LeaseKind)column_int(row, 1),
            .sweep = sweep_find(scheduler, column_int(row, 2)),
            .trial = column_int(row, 3),
            .finding = column_int(row, 4),
            .plan = {column_int(row, 5), (uint32_t)column_int(row, 6)},
            .scenario = (uint32_t)column_int(row, 7),
            .install = g_strdup(column_text(row, 8)),
            .attempts = (uint32_t)column_int(row, 9),
            .setbacks = (uint32_t)column_int(row, 10),
            .avoid = g_strdup(column_text(row, 11)),
        };
        if (!lease_load(scheduler, column_int(row, 12), job, NULL))
            job_wait(scheduler, job);
    }
    /* The rest have ended their trials, and still have bundles to send. */
    row = STORE_QUERY(store, "SELECT id FROM leases WHERE NOT lost AND id NOT IN (SELECT lease FROM jobs)");
    while (store_row(store, row))
        lease_load(scheduler, column_int(row, 0), NULL, NULL);
}
