#include <signal.h>

#include "agent/trial/trial.h"
#include "cli/agent_options.h"
#include "cli/inquiry.h"
#include "cli/local_farm.h"
#include "cli/signals.h"
#include "cli/sweep_options.h"
#include "cli/sweeping.h"
#include "common/message.h"
#include "coordinator/report/report.h"
#include "coordinator/store.h"
#include "coordinator/sweep.h"

#define DEFAULT_OUT "squall-out"

/* How long a sweep may be unable to go on, as when its server is being rebuilt, before it is given up. */
enum { STUCK_US = 3 * G_USEC_PER_SEC };
enum { INQUIRY_LIMIT_MS = 10 * 1000 };

static bool named_by_a_node(const SweepRequest *request, const char *install)
{
    for (size_t s = 0; s < request->n_scenarios; s++)
        for (size_t n = 0; n < request->scenarios[s]->n_nodes; n++)
            if (g_str_equal(request->scenarios[s]->nodes[n]->install, install))
                return true;
    return false;
}

/* --baseline names an install of -i, or is a folder itself. */
static bool add_baseline(SweepRequest *request, struct installs *installs, struct invocation *call)
{
    if (!*request->baseline || installs_find(installs, request->baseline))
        return true;
    if (!strchr(request->baseline, '/') && !install_exists(request->baseline))
        return error_set(call->err, "--baseline: \"%s\" is neither the name of an -i nor a server's folder",
                         request->baseline);
    struct install *baseline = install_open(request->baseline, FLAVOR__ANY_FLAVOR, call->arena, call->err);
    if (!baseline)
        return error_wrap(call->err, "--baseline");
    for (size_t i = 0; i < installs->n_items; i++)
        if (g_str_equal(installs->items[i]->program, baseline->program)) {
            request->baseline = (char *)installs->items[i]->name;
            return true;
        }
    while (installs_find(installs, baseline->name))
        baseline->name = arena_printf(call->arena, "%s-baseline", baseline->name);
    request->baseline = (char *)baseline->name;
    ARENA_PUSH(call->arena, installs, items, baseline);
    return true;
}

static Scenario *first_runnable(const SweepRequest *request, const struct trial_host *host, struct error *err)
{
    for (size_t i = 0; i < request->n_scenarios; i++)
        if (trial_runnable(request->scenarios[i], host, err))
            return request->scenarios[i];
    error_wrap(err, "%s cannot run %s", host->install->name, request->name);
    return NULL;
}

/* The sweep covers each install that is not just there for a node or as the baseline. */
static bool choose_installs(SweepRequest *request, struct trial_host *host, struct invocation *call)
{
    if (!add_baseline(request, &host->installs, call))
        return false;
    for (int pass = 0; pass < 2 && !request->n_installs; pass++) {
        for (size_t i = 0; i < host->installs.n_items; i++) {
            const char *name = host->installs.items[i]->name;
            if (!g_str_equal(name, request->baseline) &&
                (pass ? !request->n_installs : !named_by_a_node(request, name)))
                ARENA_PUSH(call->arena, request, installs, (char *)name);
        }
    }
    return request->n_installs ||
           error_set(call->err, "--baseline names the only install; give the build under test with -i");
}

/* Only the build can say whether it has the user's variables. One that is slow to answer is left to its trials. */
static bool check_install(const SweepRequest *request, struct inquiry inquiry, struct error *err)
{
    const struct install *install = inquiry.host.install;
    const struct install *baseline = installs_find(&inquiry.host.installs, request->baseline);
    if (baseline && baseline->server->flavor != install->server->flavor)
        return error_set(err, "--baseline: %s and %s are of different flavors", baseline->name, install->name);
    TrialSpec spec = TRIAL_SPEC__INIT;
    if (!(spec.scenario = first_runnable(request, &inquiry.host, err)))
        return false;
    spec.pinned = request->pinned;
    spec.n_pinned = request->n_pinned;
    if (spec.n_pinned || (spec.scenario->variables && spec.scenario->variables->n_extend))
        inquiry.spec = &spec;
    uint64_t limit_ms = request->deadline_ms ? MIN(request->deadline_ms / 4, INQUIRY_LIMIT_MS) : INQUIRY_LIMIT_MS;
    return inquiry_run(&inquiry, (int)limit_ms, err) != STATUS_USAGE;
}

/* Two runs at once in one folder each get an output folder of their own. */
static struct local_farm *start_farm(struct agent_options *agent, struct invocation *call)
{
    if (agent->dir)
        return local_farm_start(agent, call->err);
    for (unsigned number = 1;; number++) {
        agent->dir = number == 1 ? DEFAULT_OUT : arena_printf(call->arena, DEFAULT_OUT "-%u", number);
        struct local_farm *farm = local_farm_start(agent, call->err);
        if (farm || !store_claimed(agent->dir))
            return farm;
    }
}

static bool cancel(struct follower *follower, const char *why, struct error *err)
{
    Request request = REQUEST__INIT;
    request.cancel = follower->watch.sweep;
    request.reason = (char *)why;
    return remote_ask(follower->remote, &request, err) != NULL;
}

/* Why the sweep has to be given up, or NULL. `*moving_us` is when it was last seen able to go on. */
static const char *reason_to_stop(const Status *status, int signals, int64_t *moving_us, struct arena *arena)
{
    int signal = signals_next(signals);
    if (signal)
        return arena_printf(arena, "interrupted by SIG%s", sigabbrev_np(signal));
    if (!status || (!status->sweeps[0]->stuck && !*status->trouble))
        *moving_us = g_get_monotonic_time();
    else if (g_get_monotonic_time() - *moving_us > STUCK_US)
        return arena_strdup(arena, *status->trouble ? status->trouble : status->sweeps[0]->note);
    return NULL;
}

/* The first reason to stop cancels the sweep, which still brings in its findings. A second ends the wait for that. */
static enum exit_status follow(const struct local_farm *farm, struct follower *follower, int signals,
                               struct invocation *call)
{
    int64_t moving_us = g_get_monotonic_time();
    for (bool cancelled = false; !local_farm_broken(farm);) {
        remote_interrupt_on(follower->remote, signals);
        const Status *status = follower_next(follower, call->err);
        remote_interrupt_on(follower->remote, -1);
        if (status && status->sweeps[0]->state != SWEEP_STATE__RUNNING)
            return progress_exit_status(status->sweeps[0], call->err);
        const char *why = reason_to_stop(status, signals, &moving_us, call->arena);
        if (!why)
            continue;
        error_set(call->err, "%s", why);
        if (cancelled || !cancel(follower, why, call->err))
            break;
        cancelled = true;
        moving_us = g_get_monotonic_time();
    }
    return STATUS_UNABLE;
}

static bool write_reports(const char *dir, uint64_t sweep, struct error *err)
{
    ReportRequest request = REPORT_REQUEST__INIT;
    request.sweep = sweep;
    return report_save(dir, sweep, err) && report_write(dir, &request, stdout, NULL, err);
}

static enum exit_status run_sweep(SweepRequest *request, struct agent_options *agent, int64_t started_us,
                                  struct invocation *call)
{
    int signals = signals_open();
    struct local_farm *farm = start_farm(agent, call);
    if (!farm)
        return STATUS_USAGE;
    if (request->deadline_ms)
        request->deadline_ms -= MIN((uint64_t)(g_get_monotonic_time() - started_us) / 1000, request->deadline_ms - 1);
    struct follower follower = {.remote = local_farm_remote(farm), .watch = WATCH_REQUEST__INIT};
    follower.quiet = sweep_planned(request) == 1;
    follower.watch.events = follower.watch.plain = follower.quiet;
    enum exit_status status = follower_submit(&follower, request, call->err) ? follow(farm, &follower, signals, call)
                                                                             : remote_failure(follower.remote);
    progress_clear(&follower.progress);
    bool whole = local_farm_stop(farm, call->err) &&
                 (!follower.watch.sweep || write_reports(agent->dir, follower.watch.sweep, call->err));
    return whole ? status : STATUS_UNABLE;
}

static enum exit_status run(struct invocation *call)
{
    int64_t started_us = g_get_monotonic_time();
    struct agent_options agent = {0};
    struct agent_words words = {0};
    char *jobs = NULL;
    const GOptionEntry entries[] = {
        {"jobs", 0, 0, G_OPTION_ARG_FILENAME, &jobs, "Trials at once. Default: by cores and memory", "N"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &agent.dir, "The output folder. Default: " DEFAULT_OUT, "DIR"},
        AGENT_ENTRIES(&words),
        {0},
    };
    struct sweep_options *sweep = sweep_options_new(call);
    g_option_context_add_group(call->options, host_options(&agent.host));
    if (!command_parse(call, entries, 0, 1) || (agent.dir && !command_require(call, "a folder after --out", agent.dir)))
        return STATUS_USAGE;
    SweepRequest *request = sweep_options_finish(sweep, call->arguments[0], call);
    if (!request || !agent_words_read(&words, "--jobs", jobs, &agent, call) ||
        !choose_installs(request, &agent.host, call))
        return STATUS_USAGE;
    struct inquiry inquiry = {.host = agent.host, .origins = sweep_options_origins(sweep)};
    for (size_t i = 0; i < request->n_installs; i++) {
        inquiry.host.install = installs_find(&agent.host.installs, request->installs[i]);
        if (!check_install(request, inquiry, call->err))
            return STATUS_USAGE;
    }
    return sweeping_prepare(request, call) ? run_sweep(request, &agent, started_us, call) : STATUS_USAGE;
}

const struct command run_command = {
    .synopsis = "[SCENARIO]",
    .summary = "Run a scenario on this machine, and print the report",
    .group = COMMANDS_TESTING,
    .run = run,
};
