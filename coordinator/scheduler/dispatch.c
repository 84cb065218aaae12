/* Decides which agent gets what. */
#include "common/random.h"
#include "coordinator/scheduler/state.h"

enum { OFFER_AGAIN_MS = 2000, TASK_SHARE = 4, LEAST_BUDGET_MS = 1000, REASON_LIMIT = 1024, JOBS_EXPLAINED = 32 };

/* What a lease takes of an agent. */
struct need {
    const char *install; /* "" is any */
    LeaseKind kind;
    const uint32_t *scenario; /* NULL is any */
    uint64_t choice;          /* picks among the installs that would do */
};

static struct need job_need(const struct job *job)
{
    return (struct need){job->install, job->kind, &job->scenario, job->trial};
}

static struct need lane_need(const struct sweep *sweep, size_t lane)
{
    return (struct need){sweep_lane_install(sweep->request, lane), LEASE_KIND__TRIAL, NULL, sweep->next[lane]};
}

static bool is_meant(const struct sweep *sweep, const InstallFit *fit, const struct need *need)
{
    return *need->install ? g_str_equal(fit->install, need->install)
                          : !g_str_equal(fit->install, sweep->request->baseline);
}

static bool satisfies(const struct member *agent, const InstallFit *fit, const struct need *need)
{
    if (need->kind != LEASE_KIND__TRIAL)
        return !*member_install(agent, fit->install)->trouble;
    for (size_t i = 0; i < fit->n_scenarios; i++)
        if (!need->scenario || fit->scenarios[i] == *need->scenario)
            return true;
    return false;
}

static bool takes_work(const struct scheduler *scheduler, const struct member *agent)
{
    return member_present(scheduler, agent) && !agent->drained && agent->slots > 0;
}

/* The install on which the agent could meet the need, were a slot free. */
static const InstallFit *match(const struct scheduler *scheduler, struct member *agent, const struct sweep *sweep,
                               struct need need)
{
    const struct standing *standing = member_standing(agent, sweep);
    if (!takes_work(scheduler, agent) || !standing->fit || standing->aside_until_ms > scheduler->now_ms)
        return NULL;
    const InstallFit *chosen = NULL;
    struct rng rng = {0};
    for (size_t i = 0, found = 0; i < standing->fit->n_installs; i++) {
        const InstallFit *fit = standing->fit->installs[i];
        if (!is_meant(sweep, fit, &need) || !satisfies(agent, fit, &need))
            continue;
        if (++found == 2)
            rng = rng_stream(need.choice, "install");
        if (found == 1 || rng_below(&rng, found) == 0)
            chosen = fit;
    }
    return chosen;
}

static bool any_agent_matches(struct scheduler *scheduler, const struct sweep *sweep, struct need need,
                              const struct member *but)
{
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; g_hash_table_iter_next(&agents, NULL, &agent);)
        if (agent != but && match(scheduler, agent, sweep, need))
            return true;
    return false;
}

bool dispatch_elsewhere(struct scheduler *scheduler, const struct job *job, const struct member *other)
{
    return any_agent_matches(scheduler, job->sweep, job_need(job), other);
}

static GList *find_waiting(struct scheduler *scheduler, struct member *agent, const GQueue *waiting)
{
    for (GList *each = waiting->head; each; each = each->next) {
        const struct job *job = each->data;
        if (match(scheduler, agent, job->sweep, job_need(job)) &&
            !(g_strcmp0(job->avoid, agent->owner) == 0 && dispatch_elsewhere(scheduler, job, agent)))
            return each;
    }
    return NULL;
}

/* The one that is furthest behind, or SIZE_MAX. */
static size_t find_lane(const struct scheduler *scheduler, struct member *agent, const struct sweep *sweep)
{
    size_t best = SIZE_MAX;
    for (size_t lane = 0; lane < sweep_lanes(sweep->request); lane++)
        if (sweep_lane_open(scheduler, sweep, lane) && (best == SIZE_MAX || sweep->next[lane] < sweep->next[best]) &&
            match(scheduler, agent, sweep, lane_need(sweep, lane)))
            best = lane;
    return best;
}

static struct job *take_waiting(struct scheduler *scheduler, struct member *agent, GQueue *waiting)
{
    GList *found = find_waiting(scheduler, agent, waiting);
    struct job *job = found ? found->data : NULL;
    if (found)
        g_queue_delete_link(waiting, found);
    return job;
}

static bool grant_trial(struct scheduler *scheduler, struct member *agent, struct sweep *sweep)
{
    struct job *job = take_waiting(scheduler, agent, &sweep->waiting_trials);
    if (job) {
        lease_grant(scheduler, agent, job, match(scheduler, agent, sweep, job_need(job))->install);
        return true;
    }
    size_t lane = find_lane(scheduler, agent, sweep);
    if (lane == SIZE_MAX)
        return false;
    const InstallFit *fit = match(scheduler, agent, sweep, lane_need(sweep, lane));
    lease_grant(scheduler, agent, job_new_trial(scheduler, sweep, lane, fit), fit->install);
    return true;
}

static bool still_wanted(struct scheduler *scheduler, const struct job *job)
{
    if (job->kind == LEASE_KIND__BASELINE)
        return job->attempts || triage_claim_baseline(scheduler->triage, job->finding);
    bool cut_short = lease_budget_ms(scheduler, job->sweep) < MIN(LEAST_BUDGET_MS, job->sweep->request->reduce_ms);
    return !cut_short && (job->attempts || triage_claim_reduction(scheduler->triage, job->finding));
}

static bool grant_task(struct scheduler *scheduler, struct member *agent, struct sweep *sweep)
{
    for (struct job *job; (job = take_waiting(scheduler, agent, &sweep->waiting_tasks));) {
        if (still_wanted(scheduler, job)) {
            lease_grant(scheduler, agent, job, job->install);
            return true;
        }
        job_skip(scheduler, job);
    }
    return false;
}

/* Sweeps of one priority share the slots evenly. */
static int by_claim(const void *left, const void *right)
{
    const struct sweep *a = *(struct sweep *const *)left, *b = *(struct sweep *const *)right;
    if (a->request->priority != b->request->priority)
        return a->request->priority > b->request->priority ? -1 : 1;
    if (a->leases != b->leases)
        return a->leases < b->leases ? -1 : 1;
    /* With fewer slots than sweeps, they take turns. */
    return a->served != b->served ? (a->served > b->served) - (a->served < b->served)
                                  : (a->id > b->id) - (a->id < b->id);
}

static bool grant_from_any(struct scheduler *scheduler, struct member *agent,
                           bool (*grant)(struct scheduler *, struct member *, struct sweep *))
{
    for (guint i = 0; i < scheduler->sweeps->len; i++) {
        struct sweep *sweep = scheduler->sweeps->pdata[i];
        if (grant(scheduler, agent, sweep)) {
            sweep->served = scheduler->newest_lease;
            return true;
        }
    }
    return false;
}

/* Tasks go first on their share of the slots, and get the rest when no trial wants them. */
static bool grant_one(struct scheduler *scheduler, struct member *agent)
{
    g_ptr_array_sort(scheduler->sweeps, by_claim);
    bool tasks_first = scheduler->running_tasks < MAX(1, scheduler->slots / TASK_SHARE);
    return grant_from_any(scheduler, agent, tasks_first ? grant_task : grant_trial) ||
           grant_from_any(scheduler, agent, tasks_first ? grant_trial : grant_task);
}

/* False if an answer is worth waiting for: the sweep may come before those that the agent has answered. */
static bool make_offers(struct scheduler *scheduler, struct member *agent)
{
    bool answered = true;
    for (guint i = 0; i < scheduler->sweeps->len; i++) {
        const struct sweep *sweep = scheduler->sweeps->pdata[i];
        struct standing *standing = member_standing(agent, sweep);
        if (standing->fit)
            continue;
        if (!standing->offered_ms || scheduler->now_ms - standing->offered_ms >= OFFER_AGAIN_MS) {
            standing->offered_ms = scheduler->now_ms;
            standing->offers++;
            Offer offer = OFFER__INIT;
            offer.sweep = sweep->id;
            offer.scenarios = sweep->request->scenarios;
            offer.n_scenarios = sweep->request->n_scenarios;
            Orders orders = ORDERS__INIT;
            orders.offer = &offer;
            member_order(scheduler, agent, &orders);
        }
        answered &= standing->offers > 1;
    }
    return answered;
}

void dispatch_leases(struct scheduler *scheduler)
{
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; scheduler->more_work && g_hash_table_iter_next(&agents, NULL, &agent);)
        member_wake(scheduler, agent);
    scheduler->more_work = false;

    GPtrArray *hungry = scheduler->hungry;
    /* One lease each in turn, so that a small sweep spreads over the agents. */
    while (hungry->len) {
        guint kept = 0;
        for (guint i = 0; i < hungry->len; i++) {
            struct member *agent = hungry->pdata[i];
            arena_reset(scheduler->scratch);
            agent->hungry = takes_work(scheduler, agent) && make_offers(scheduler, agent) &&
                            agent->busy < agent->slots && grant_one(scheduler, agent);
            if (agent->hungry)
                hungry->pdata[kept++] = agent;
        }
        g_ptr_array_set_size(hungry, (gint)kept);
    }
}

bool dispatch_has_work(struct scheduler *scheduler, struct member *agent)
{
    for (guint i = 0; takes_work(scheduler, agent) && i < scheduler->sweeps->len; i++) {
        const struct sweep *sweep = scheduler->sweeps->pdata[i];
        if (!member_standing(agent, sweep)->fit || find_lane(scheduler, agent, sweep) != SIZE_MAX ||
            find_waiting(scheduler, agent, &sweep->waiting_trials) ||
            find_waiting(scheduler, agent, &sweep->waiting_tasks))
            return true;
    }
    return false;
}

/* Why this agent cannot meet the need. NULL if it lacks the install. */
static const char *excuse(struct scheduler *scheduler, struct member *agent, const struct sweep *sweep,
                          const struct need *need, struct arena *arena)
{
    const struct standing *standing = member_standing(agent, sweep);
    if (*need->install && !member_install(agent, need->install))
        return NULL;
    if (agent->drained || !agent->slots)
        return arena_printf(arena, "%s is %s", agent->name, agent->drained ? "drained" : agent->note);
    if (standing->aside_until_ms > scheduler->now_ms)
        return arena_printf(arena, "%s is set aside after %u errors in a row: %s", agent->name,
                            standing->errors_in_a_row, standing->last_error);
    for (size_t i = 0; standing->fit && i < standing->fit->n_installs; i++) {
        const InstallFit *fit = standing->fit->installs[i];
        if (!is_meant(sweep, fit, need))
            continue;
        g_autofree char *install = tame_text(fit->install, REASON_LIMIT), *why = tame_text(fit->reason, REASON_LIMIT);
        return arena_printf(arena, "%s on %s: %s", install, agent->name, *why ? why : "it cannot run the scenario");
    }
    return NULL;
}

/* NULL if some agent can meet the need, or may turn out to. */
static const char *obstacle(struct scheduler *scheduler, const struct sweep *sweep, struct need need,
                            struct arena *arena)
{
    const char *reason = NULL;
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; g_hash_table_iter_next(&agents, NULL, &agent);) {
        if (!member_present(scheduler, agent))
            continue;
        const struct member *member = agent;
        bool unasked = takes_work(scheduler, agent) && !member_standing(agent, sweep)->fit;
        if (unasked || (member->starting && !member->drained) || match(scheduler, agent, sweep, need))
            return NULL;
        reason = reason ? reason : excuse(scheduler, agent, sweep, &need, arena);
    }
    if (reason)
        return arena_printf(arena, "no agent can run it: %s", reason);
    return *need.install ? arena_printf(arena, "no agent has an install named \"%s\"", need.install)
                         : "no agent has an install to run it on";
}

static bool any_agent_present(const struct scheduler *scheduler)
{
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; g_hash_table_iter_next(&agents, NULL, &agent);)
        if (member_present(scheduler, agent))
            return true;
    return false;
}

void dispatch_explain(struct scheduler *scheduler, struct sweep *sweep, SweepStatus *status, struct arena *arena)
{
    if (!any_agent_present(scheduler)) {
        status->note = "no agent is connected";
        return;
    }
    g_autoptr(GArray) needs = g_array_new(FALSE, FALSE, sizeof(struct need));
    for (size_t lane = 0; lane < sweep_lanes(sweep->request); lane++)
        if (sweep_lane_open(scheduler, sweep, lane))
            g_array_append_vals(needs, (struct need[]){lane_need(sweep, lane)}, 1);
    const GQueue *queues[] = {&sweep->waiting_trials, &sweep->waiting_tasks};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        size_t left = JOBS_EXPLAINED;
        for (const GList *each = queues[i]->head; each && left > 0; each = each->next, left--)
            g_array_append_vals(needs, (struct need[]){job_need(each->data)}, 1);
    }
    status->stuck = needs->len > 0 && !sweep->leases;
    for (guint i = needs->len; i-- > 0;) {
        const char *reason = obstacle(scheduler, sweep, g_array_index(needs, struct need, i), arena);
        status->note = reason ? (char *)reason : status->note;
        status->stuck &= reason != NULL;
    }
}
