/* The life of a lease; state.h has its states. */
#include "common/rules.h"
#include "coordinator/scheduler/state.h"

enum { REDUCTION_WRAP_UP_MS = 2000 };

static void count_running(struct scheduler *scheduler, const struct lease *lease, int change)
{
    lease->agent->busy += (uint32_t)change;
    if (!lease->sweep)
        return;
    if (lease->kind == LEASE_KIND__TRIAL) {
        lease->sweep->running_trials += (uint64_t)change;
    } else {
        lease->sweep->running_tasks += (uint64_t)change;
        scheduler->running_tasks += (uint64_t)change;
    }
}

static struct lease *enter(struct scheduler *scheduler, const struct lease *fields, const TrialPlace *place)
{
    struct lease *lease = g_memdup2(fields, sizeof *fields);
    lease->place = message_keep(place);
    lease->heard_ms = scheduler->now_ms;
    g_hash_table_insert(scheduler->leases, &lease->id, lease);
    g_ptr_array_add(lease->agent->leases, lease);
    if (lease->sweep)
        lease->sweep->leases++;
    if (!lease->complete)
        count_running(scheduler, lease, 1);
    return lease;
}

static TrialSpec *make_spec(const struct job *job, const ServerInfo *server, struct arena *arena)
{
    const SweepRequest *request = job->sweep->request;
    TrialSpec *spec = MESSAGE_NEW(arena, trial_spec);
    spec->scenario = request->scenarios[job->scenario];
    if (request->rules) {
        spec->scenario = message_copy(arena, spec->scenario);
        rules_mute(request->rules, server, spec->scenario, arena);
    }
    spec->seed = job->plan.seed;
    spec->first_run = job->plan.first_run;
    spec->pinned = request->pinned;
    spec->n_pinned = request->n_pinned;
    spec->memory_mb = request->memory_mb;
    return spec;
}

uint64_t lease_budget_ms(const struct scheduler *scheduler, const struct sweep *sweep)
{
    uint64_t start = scheduler->now_ms + REDUCTION_WRAP_UP_MS, left = MAX(sweep_cutoff_ms(sweep), start) - start;
    /* The tasks that wait get their share, and most of it is kept for the baseline, which decides the exit status. */
    uint64_t rounds = 1 + sweep->waiting_tasks.length / MAX(scheduler->slots, 1);
    return MIN(sweep->request->reduce_ms, left / rounds / (*sweep->request->baseline ? 3 : 1));
}

/* Its id is the time of its grant, in microseconds. */
double lease_age_s(const struct scheduler *scheduler, const struct lease *lease)
{
    return MAX((double)scheduler->now_ms / 1e3 - (double)lease->id / 1e6, 0);
}

void lease_grant(struct scheduler *scheduler, struct member *agent, struct job *job, const char *install)
{
    TrialPlace *place = job_place(scheduler, job);
    place->agent = agent->name;
    place->install = (char *)install;
    place->server = member_install(agent, install)->server;

    Lease message = LEASE__INIT;
    /* From the clock, so that a store which has lost its last commits to a power cut gives out no id twice. */
    message.id = scheduler->newest_lease = MAX(scheduler->newest_lease + 1, scheduler->now_ms * 1000);
    message.kind = job->kind;
    message.trial = job->trial;
    message.attempt = ++job->attempts;
    message.install = place->install;
    message.spec = job->kind == LEASE_KIND__TRIAL ? make_spec(job, place->server, scheduler->scratch) : NULL;
    message.keep_logs = job->sweep->request->keep == KEEP__KEEP_ALL;
    message.budget_ms = lease_budget_ms(scheduler, job->sweep);

    STORE_RUN(scheduler->store, "INSERT INTO leases (id, trial, kind, attempt, owner, place) VALUES (?, ?, ?, ?, ?, ?)",
              SQL_INT(message.id), SQL_INT(job->trial), SQL_INT(job->kind), SQL_INT(job->attempts),
              SQL_TEXT(agent->owner), SQL_MESSAGE(place));
    STORE_RUN(scheduler->store, "UPDATE jobs SET attempts = ?, lease = ? WHERE id = ?", SQL_INT(job->attempts),
              SQL_INT(message.id), SQL_INT(job->id));
    struct lease lease = {
        .id = message.id, .kind = job->kind, .attempt = job->attempts, .agent = agent, .sweep = job->sweep, .job = job};
    enter(scheduler, &lease, place);

    Orders orders = ORDERS__INIT;
    orders.lease = &message;
    member_order(scheduler, agent, &orders);
}

struct lease *lease_load(struct scheduler *scheduler, uint64_t id, struct job *job, const struct member *agent)
{
    struct lease *loaded = NULL;
    sqlite3_stmt *row = STORE_QUERY(scheduler->store,
                                    "SELECT kind, attempt, owner, place, received, complete, lost,"
                                    " (SELECT count(*) FROM uploads WHERE lease = id)"
                                    " FROM leases WHERE id = ?1 AND (?2 IS NULL OR owner = ?2)",
                                    SQL_INT(id), SQL_TEXT(agent ? agent->owner : NULL));
    while (store_row(scheduler->store, row)) {
        const TrialPlace *place = column_message(row, 3, &trial_place__descriptor, scheduler->scratch);
        struct lease lease = {
            .id = id,
            .kind = (LeaseKind)column_int(row, 0),
            .attempt = (uint32_t)column_int(row, 1),
            .agent = member_get(scheduler, column_text(row, 2)),
            .sweep = column_int(row, 6) ? NULL : sweep_find(scheduler, place->sweep),
            .job = job,
            .received = column_int(row, 4),
            .complete = column_int(row, 5),
            .confirmed = column_int(row, 4) > 0,
            .uploads = (uint32_t)column_int(row, 7),
        };
        loaded = enter(scheduler, &lease, place);
    }
    return loaded;
}

void lease_free(struct lease *lease)
{
    job_free(lease->job);
    message_drop(lease->place);
    g_free(lease);
}

void lease_vacate(struct scheduler *scheduler, struct lease *lease)
{
    if (lease->complete)
        return;
    lease->complete = true;
    count_running(scheduler, lease, -1);
    if (lease->sweep)
        lease->sweep->live_statements -= lease->statements;
    /* A task that was held back by the quota may now go to any agent. */
    scheduler->more_work |= lease->kind != LEASE_KIND__TRIAL;
    member_wake(scheduler, lease->agent);
}

static void leave(struct scheduler *scheduler, struct lease *lease)
{
    bundle_tidy(scheduler, lease);
    if (lease->sweep)
        lease->sweep->leases--;
    g_ptr_array_remove_fast(lease->agent->leases, lease);
    g_hash_table_remove(scheduler->leases, &lease->id);
}

void lease_lose(struct scheduler *scheduler, struct lease *lease)
{
    Result nothing = RESULT__INIT;
    nothing.handed_back = !lease->confirmed;
    scheduler->totals.leases_lost += lease->job != NULL;
    STORE_RUN(scheduler->store, "UPDATE leases SET lost = 1 WHERE id = ?", SQL_INT(lease->id));
    lease_vacate(scheduler, lease);
    job_conclude(scheduler, lease, &nothing);
    leave(scheduler, lease);
}

static bool must_stop(const struct lease *lease)
{
    return !lease->sweep || (lease->kind == LEASE_KIND__TRIAL ? lease->sweep->closed : lease->sweep->ending);
}

bool lease_needs_ack(const struct lease *lease)
{
    return lease->complete || lease->uploads || must_stop(lease);
}

static void settle(struct scheduler *scheduler, struct lease *lease)
{
    struct store *store = scheduler->store;
    if (lease->job) {
        const Result *result = NULL;
        sqlite3_stmt *row = STORE_QUERY(store, "SELECT result FROM leases WHERE id = ?", SQL_INT(lease->id));
        while (store_row(store, row))
            result = column_message(row, 0, &result__descriptor, scheduler->scratch);
        job_conclude(scheduler, lease, result ? result : &(Result)RESULT__INIT);
    }
    STORE_RUN(store, "DELETE FROM leases WHERE id = ?", SQL_INT(lease->id));
    leave(scheduler, lease);
}

Ack *lease_acknowledge(struct scheduler *scheduler, uint64_t id, struct lease *lease)
{
    Ack *ack = MESSAGE_NEW(scheduler->scratch, ack);
    ack->lease = id;
    if (lease && lease->complete && !lease->uploads)
        settle(scheduler, g_steal_pointer(&lease));
    ack->forget = !lease;
    if (lease) {
        ack->received = lease->received;
        ack->complete = lease->complete;
        ack->stop = must_stop(lease);
        ack->wanted = lease->uploads ? bundle_wanted(scheduler, lease) : NULL;
    }
    return ack;
}

static GPtrArray *leases_of(const struct scheduler *scheduler, const struct sweep *sweep)
{
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter leases;
    g_hash_table_iter_init(&leases, scheduler->leases);
    for (void *lease; sweep->leases && g_hash_table_iter_next(&leases, NULL, &lease);)
        if (((struct lease *)lease)->sweep == sweep)
            g_ptr_array_add(found, lease);
    return found;
}

void leases_stop(struct scheduler *scheduler, const struct sweep *sweep)
{
    g_autoptr(GPtrArray) leases = leases_of(scheduler, sweep);
    for (guint i = 0; i < leases->len; i++) {
        struct lease *lease = leases->pdata[i];
        if (lease->complete || !must_stop(lease))
            continue;
        Orders orders = ORDERS__INIT;
        ARENA_PUSH(scheduler->scratch, &orders, acks, lease_acknowledge(scheduler, lease->id, lease));
        member_order(scheduler, lease->agent, &orders);
    }
}

void leases_lose(struct scheduler *scheduler, const struct sweep *sweep)
{
    g_autoptr(GPtrArray) leases = leases_of(scheduler, sweep);
    for (guint i = 0; i < leases->len; i++)
        lease_lose(scheduler, leases->pdata[i]);
}
