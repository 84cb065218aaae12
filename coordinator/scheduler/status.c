#include <inttypes.h>

#include "common/words.h"
#include "coordinator/scheduler/state.h"

enum { ENDED_SHOWN = 5, TEXT_SHOWN = 1024 };

static uint64_t remaining_ms(const struct scheduler *scheduler, const struct sweep *sweep, const SweepStatus *status)
{
    uint64_t now = scheduler->now_ms, ended = status->passed + status->failed + status->inconclusive + status->errors;
    uint64_t end = sweep_cutoff_ms(sweep);
    if (sweep->started_ms && sweep->request->for_ms)
        end = MIN(end, sweep->started_ms + sweep->request->for_ms);
    if (status->planned && ended && now > sweep->started_ms) {
        /* A trial that runs is half done, on average. */
        double done = (double)ended + (double)status->running / 2;
        double left = (double)(now - sweep->started_ms) * ((double)status->planned - done) / done;
        end = MIN(end, now + (uint64_t)CLAMP(left, 0, 1e15));
    }
    return end == UINT64_MAX ? 0 : MAX(end, now) - now;
}

static SweepStatus *sweep_status(struct scheduler *scheduler, sqlite3_stmt *row, struct arena *arena)
{
    SweepStatus *status = MESSAGE_NEW(arena, sweep_status);
    struct error err;
    int state = 0;
    enum_parse(&sweep_state__descriptor, "state", column_text(row, 2), &state, &err);
    status->id = column_int(row, 0);
    status->scenario = arena_strdup(arena, column_text(row, 1));
    status->state = (SweepState)state;
    status->note = arena_strdup(arena, column_text(row, 3));
    status->planned = column_int(row, 4);
    status->passed = column_int(row, 5);
    status->failed = column_int(row, 6);
    status->inconclusive = column_int(row, 7);
    status->errors = column_int(row, 8);
    status->statements = column_int(row, 9);
    status->elapsed_ms = column_int(row, 10);
    status->new_failures = triage_new_failures(scheduler->triage, status->id);

    struct sweep *sweep = sweep_find(scheduler, status->id);
    if (sweep) {
        status->priority = sweep->request->priority;
        status->running = sweep->running_trials;
        status->tasks = sweep->running_tasks + sweep->waiting_tasks.length;
        status->statements += sweep->live_statements;
        status->remaining_ms = remaining_ms(scheduler, sweep, status);
        if (!sweep->ending)
            dispatch_explain(scheduler, sweep, status, arena);
    }
    return status;
}

static const struct standing *set_aside(const struct scheduler *scheduler, const struct member *agent)
{
    GHashTableIter standings;
    g_hash_table_iter_init(&standings, agent->standings);
    for (void *standing; g_hash_table_iter_next(&standings, NULL, &standing);)
        if (((struct standing *)standing)->aside_until_ms > scheduler->now_ms)
            return standing;
    return NULL;
}

static const char *agent_state(const struct scheduler *scheduler, const struct member *agent)
{
    if (agent->drained)
        return agent->leases->len ? "draining" : "drained";
    if (!member_present(scheduler, agent))
        return "silent";
    if (set_aside(scheduler, agent))
        return "set-aside";
    if (!agent->slots)
        return "paused";
    return agent->busy ? "working" : "idle";
}

static char *shown(const char *text, struct arena *arena)
{
    g_autofree char *tame = tame_text(text, TEXT_SHOWN);
    return arena_strdup(arena, tame);
}

static HostInstall *shown_install(const HostInstall *given, struct arena *arena)
{
    HostInstall *install = MESSAGE_NEW(arena, host_install);
    install->name = shown(given->name, arena);
    install->trouble = shown(given->trouble, arena);
    install->server = MESSAGE_NEW(arena, server_info);
    install->server->flavor = given->server->flavor;
    install->server->mariadb = given->server->mariadb;
    install->server->version = given->server->version;
    install->server->version_text = shown(given->server->version_text, arena);
    install->server->build_id = shown(given->server->build_id, arena);
    return install;
}

static AgentStatus *agent_status(const struct scheduler *scheduler, const struct member *agent, struct arena *arena)
{
    AgentStatus *status = MESSAGE_NEW(arena, agent_status);
    const struct standing *aside = set_aside(scheduler, agent);
    status->name = arena_strdup(arena, agent->name);
    status->state = (char *)agent_state(scheduler, agent);
    status->note = aside ? arena_printf(arena, "from sweep %" PRIu64 ": %s", aside->sweep, aside->last_error)
                         : arena_strdup(arena, agent->note);
    status->slots = agent->slots;
    status->busy = agent->busy;
    status->silent_ms = scheduler->now_ms - agent->heard_ms;
    for (size_t i = 0; agent->host && i < agent->host->n_installs; i++)
        ARENA_PUSH(arena, status, installs, shown_install(agent->host->installs[i], arena));
    return status;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp((*(AgentStatus *const *)left)->name, (*(AgentStatus *const *)right)->name);
}

Status *scheduler_status(struct scheduler *scheduler, uint64_t sweep, bool with_agents, struct arena *arena)
{
    Status *status = MESSAGE_NEW(arena, status);
    *status = scheduler->totals;
    status->uptime_ms = scheduler->now_ms - scheduler->opened_ms;
    sqlite3_stmt *row = STORE_QUERY(
        scheduler->store,
        "SELECT id, scenario, state, note, planned, passed, failed, inconclusive, errors, statements,"
        " max(coalesce(ended_ms, ?1) - created_ms, 0) FROM sweeps WHERE id = ?2 OR ?2 = 0 AND (state = 'running' OR"
        " id IN (SELECT id FROM sweeps WHERE state != 'running' ORDER BY ended_ms DESC LIMIT ?3)) ORDER BY id",
        SQL_INT(scheduler->now_ms), SQL_INT(sweep), SQL_INT(ENDED_SHOWN));
    while (store_row(scheduler->store, row))
        ARENA_PUSH(arena, status, sweeps, sweep_status(scheduler, row, arena));

    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; with_agents && g_hash_table_iter_next(&agents, NULL, &agent);)
        if (!((struct member *)agent)->leaving)
            ARENA_PUSH(arena, status, agents, agent_status(scheduler, agent, arena));
    if (status->n_agents)
        qsort(status->agents, status->n_agents, sizeof *status->agents, by_name);
    return status;
}
