/* The life of a sweep. */
#include <inttypes.h>

#include "common/rules.h"
#include "coordinator/scheduler/state.h"

enum { RUNNING_SWEEP_LIMIT = 1000 };

struct sweep *sweep_find(const struct scheduler *scheduler, uint64_t id)
{
    for (guint i = 0; i < scheduler->sweeps->len; i++) {
        struct sweep *sweep = scheduler->sweeps->pdata[i];
        if (sweep->id == id)
            return sweep;
    }
    return NULL;
}

bool scheduler_is_running(const struct scheduler *scheduler, uint64_t sweep)
{
    return sweep_find(scheduler, sweep) != NULL;
}

/* Those with an id above `after`. */
static void load(struct scheduler *scheduler, uint64_t after)
{
    struct store *store = scheduler->store;
    sqlite3_stmt *row = STORE_QUERY(store,
                                    "SELECT id, request, created_ms, started_ms, closed, ending IS NOT NULL FROM sweeps"
                                    " JOIN requests ON sweep = id WHERE state = 'running' AND id > ?",
                                    SQL_INT(after));
    while (store_row(store, row)) {
        struct arena *arena = arena_new();
        const SweepRequest *request = column_message(row, 1, &sweep_request__descriptor, arena);
        struct sweep *sweep = ARENA_NEW(arena, struct sweep);
        *sweep = (struct sweep){
            .id = column_int(row, 0),
            .arena = arena,
            .request = request,
            .lane_length = sweep_lane_length(request),
            .next = ARENA_ARRAY(arena, uint64_t, sweep_lanes(request)),
            .created_ms = column_int(row, 2),
            .started_ms = column_int(row, 3),
            .closed = column_int(row, 4),
            .ending = column_int(row, 5),
        };
        sqlite3_stmt *lane = STORE_QUERY(store, "SELECT lane, next FROM lanes WHERE sweep = ?", SQL_INT(sweep->id));
        while (store_row(store, lane))
            sweep->next[column_int(lane, 0)] = column_int(lane, 1);
        g_ptr_array_add(scheduler->sweeps, sweep);
    }
}

void sweeps_load(struct scheduler *scheduler)
{
    load(scheduler, 0);
}

void sweep_free(struct sweep *sweep)
{
    g_queue_clear_full(&sweep->waiting_trials, (GDestroyNotify)job_free);
    g_queue_clear_full(&sweep->waiting_tasks, (GDestroyNotify)job_free);
    arena_free(sweep->arena);
}

static bool admit(const struct scheduler *scheduler, const SweepRequest *request, struct error *err)
{
    if (scheduler->sweeps->len >= RUNNING_SWEEP_LIMIT)
        return error_set(err, "at most %d sweeps run at once", RUNNING_SWEEP_LIMIT);
    if (!sweep_validate(request, err))
        return false;
    g_autoptr(RuleSet) rules = request->rules ? rule_set_new(request->rules, err) : NULL;
    return rules || !request->rules;
}

uint64_t scheduler_submit(struct scheduler *scheduler, uint64_t token, const SweepRequest *request, struct error *err)
{
    struct store *store = scheduler->store;
    uint64_t id = STORE_RUN(store, "SELECT id FROM sweeps WHERE token = ?", SQL_INT(token));
    if (id || !admit(scheduler, request, err))
        return id;
    g_autofree char *name = tame_text(request->name, SIZE_MAX);
    id = STORE_RUN(store, "INSERT INTO sweeps (token, scenario, planned, created_ms) VALUES (?, ?, ?, ?) RETURNING id",
                   SQL_INT(token), SQL_TEXT(name), SQL_INT(sweep_planned(request)), SQL_INT(scheduler->now_ms));
    STORE_RUN(store, "INSERT INTO requests VALUES (?, ?)", SQL_INT(id), SQL_MESSAGE(request));
    if (!triage_add_sweep(scheduler->triage, id, request->rules, err))
        store_fail(store, err);
    load(scheduler, id - 1);
    scheduler->more_work = true;
    return id;
}

static void cut_off(struct scheduler *scheduler, GQueue *waiting)
{
    for (struct job *job; (job = g_queue_pop_head(waiting));)
        job_cut_off(scheduler, job);
}

static void close_trials(struct scheduler *scheduler, struct sweep *sweep, const char *why)
{
    if (sweep->closed)
        return;
    sweep->closed = true;
    STORE_RUN(scheduler->store, "UPDATE sweeps SET closed = 1, note = ? WHERE id = ?", SQL_TEXT(why),
              SQL_INT(sweep->id));
    cut_off(scheduler, &sweep->waiting_trials);
    leases_stop(scheduler, sweep);
}

static void begin_ending(struct scheduler *scheduler, struct sweep *sweep, const char *state, const char *why)
{
    if (sweep->ending)
        return;
    close_trials(scheduler, sweep, why);
    sweep->ending = true;
    STORE_RUN(scheduler->store, "UPDATE sweeps SET ending = ?, note = ? WHERE id = ?", SQL_TEXT(state), SQL_TEXT(why),
              SQL_INT(sweep->id));
    cut_off(scheduler, &sweep->waiting_tasks);
    leases_stop(scheduler, sweep);
}

bool scheduler_cancel(struct scheduler *scheduler, uint64_t id, const char *why, struct error *err)
{
    struct sweep *sweep = sweep_find(scheduler, id);
    if (sweep)
        begin_ending(scheduler, sweep, "cancelled", why);
    return STORE_RUN(scheduler->store, "SELECT 1 FROM sweeps WHERE id = ?", SQL_INT(id)) ||
           error_set(err, "there is no sweep %" PRIu64, id);
}

static void finish(struct scheduler *scheduler, struct sweep *sweep)
{
    STORE_RUN(scheduler->store, "UPDATE sweeps SET state = coalesce(ending, 'done'), ended_ms = ? WHERE id = ?",
              SQL_INT(scheduler->now_ms), SQL_INT(sweep->id));
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; g_hash_table_iter_next(&agents, NULL, &agent);)
        g_hash_table_remove(((struct member *)agent)->standings, &sweep->id);
    g_ptr_array_remove(scheduler->sweeps, sweep);
}

void scheduler_abandon(struct scheduler *scheduler, uint64_t id, const char *why)
{
    struct sweep *sweep = sweep_find(scheduler, id);
    if (!sweep)
        return;
    begin_ending(scheduler, sweep, "cancelled", why);
    leases_lose(scheduler, sweep);
    finish(scheduler, sweep);
}

bool sweep_lane_open(const struct scheduler *scheduler, const struct sweep *sweep, size_t lane)
{
    uint64_t for_ms = sweep->request->for_ms;
    bool time_up = for_ms && sweep->started_ms && scheduler->now_ms >= sweep->started_ms + for_ms;
    return !sweep->closed && !time_up && sweep->next[lane] < sweep->lane_length;
}

/* The time that is left after the cut-off: to stop servers, bring in findings and write reports. */
static uint64_t margin_ms(const struct sweep *sweep)
{
    uint64_t deadline = sweep->request->deadline_ms;
    return MIN(CLAMP(deadline / 20, 2000, 30000), deadline / 2);
}

uint64_t sweep_cutoff_ms(const struct sweep *sweep)
{
    uint64_t deadline = sweep->request->deadline_ms;
    return deadline ? sweep->created_ms + deadline - margin_ms(sweep) : UINT64_MAX;
}

static void meet_deadline(struct scheduler *scheduler, struct sweep *sweep)
{
    const char *why = "the deadline came";
    uint64_t cutoff = sweep_cutoff_ms(sweep);
    /* A failure that misses its replay on the baseline would fail the run, so the last sixth is kept for those. */
    uint64_t reserve = *sweep->request->baseline ? sweep->request->deadline_ms / 6 : 0;
    if (scheduler->now_ms + reserve >= cutoff)
        close_trials(scheduler, sweep, why);
    if (scheduler->now_ms >= cutoff)
        begin_ending(scheduler, sweep, "done", why);
    if (scheduler->now_ms >= cutoff + margin_ms(sweep) / 2)
        leases_lose(scheduler, sweep);
}

static void fail_fast(struct scheduler *scheduler, struct sweep *sweep)
{
    uint64_t alarms = STORE_RUN(scheduler->store, "SELECT alarms FROM sweeps WHERE id = ?", SQL_INT(sweep->id));
    if (alarms < sweep->request->fail_fast)
        return;
    /* The baseline may yet show that the failures are not new. */
    bool undecided = *sweep->request->baseline &&
                     (sweep->running_tasks || sweep->waiting_tasks.length || sweep->leases > sweep->running_trials);
    if (!undecided && triage_new_failures(scheduler->triage, sweep->id) > 0)
        close_trials(scheduler, sweep,
                     arena_printf(scheduler->scratch, "stopped after %" PRIu64 " failed trial%s", alarms,
                                  alarms == 1 ? "" : "s"));
}

static bool is_over(const struct scheduler *scheduler, const struct sweep *sweep)
{
    if (sweep->leases || sweep->waiting_trials.length || sweep->waiting_tasks.length)
        return false;
    for (size_t lane = 0; lane < sweep_lanes(sweep->request); lane++)
        if (sweep_lane_open(scheduler, sweep, lane))
            return false;
    return true;
}

void sweeps_enforce(struct scheduler *scheduler)
{
    for (guint i = 0; i < scheduler->sweeps->len; i++) {
        struct sweep *sweep = scheduler->sweeps->pdata[i];
        if (sweep->request->deadline_ms && !is_over(scheduler, sweep))
            meet_deadline(scheduler, sweep);
        if (sweep->request->fail_fast && !sweep->closed && !is_over(scheduler, sweep))
            fail_fast(scheduler, sweep);
    }
}

void sweeps_finish(struct scheduler *scheduler)
{
    for (guint i = scheduler->sweeps->len; i-- > 0;)
        if (is_over(scheduler, scheduler->sweeps->pdata[i]))
            finish(scheduler, scheduler->sweeps->pdata[i]);
}
