#include "agent/trial/trial.h"

#include <time.h>
#include <unistd.h>

#include "agent/executor/executor.h"
#include "agent/node/control.h"
#include "agent/trial/recorder.h"
#include "agent/trial/steps.h"
#include "common/bundle.h"
#include "common/message.h"
#include "common/words.h"

struct trial {
    const TrialSpec *spec;
    const struct trial_host *host;
    struct arena *arena;
    const char *log_folder;
    struct stage stage;
    unsigned bundles;
};

static void write_bundle(Finding *finding, struct arena *arena, void *data)
{
    struct trial *trial = data;
    Case *head = MESSAGE_NEW(arena, case);
    head->spec = (TrialSpec *)trial->spec;
    head->server = (ServerInfo *)cluster_server(trial->stage.cluster);
    head->finding = finding;
    cluster_add_rolls(trial->stage.cluster, head, arena);

    struct error err;
    char *name = arena_printf(arena, "bundles/%u", ++trial->bundles);
    const char *folder = arena_printf(arena, "%s/%s", trial->host->trial_folder, name);
    const char *journal =
        trial->stage.executor ? arena_printf(arena, "%s/.journal", trial->host->scratch_folder) : NULL;
    if ((!journal || executor_write_case(trial->stage.executor, journal, &err)) &&
        bundle_write(folder, head, journal, trial->log_folder, &err))
        finding->bundle = name;
    else
        finding_add(arena, finding, "no bundle", err.message);
    if (journal)
        unlink(journal);
}

static void explain_crash(void *executor, const struct node *node, uint64_t session, Finding *crash,
                          struct arena *arena)
{
    executor_explain_crash(executor, node, session, crash, arena);
}

/* A log's watcher may report at any moment, so the bundler is away while the executor changes. */
static void start_executor(struct trial *trial)
{
    struct stage *stage = &trial->stage;
    struct executor_setup *setup = ARENA_NEW(trial->arena, struct executor_setup);
    *setup = (struct executor_setup){.spec = trial->spec,
                                     .cluster = stage->cluster,
                                     .recorder = stage->recorder,
                                     .log_dir = trial->log_folder,
                                     .time_scale = host_seconds(trial->host, 1)};
    struct executor *executor = executor_new(setup);
    recorder_set_bundler(stage->recorder, NULL, NULL);
    stage->executor = executor;
    recorder_set_bundler(stage->recorder, stage->replaying ? NULL : write_bundle, trial);
    cluster_set_hooks(stage->cluster, (struct cluster_hooks){executor_watch(executor), explain_crash, executor});
}

static void end_executor(struct trial *trial)
{
    recorder_set_bundler(trial->stage.recorder, NULL, NULL);
    cluster_set_hooks(trial->stage.cluster, (struct cluster_hooks){0});
    g_clear_pointer(&trial->stage.executor, executor_free);
}

static struct trial *trial_new(const TrialSpec *spec, const struct trial_host *host)
{
    struct arena *arena = arena_new();
    struct trial *trial = ARENA_NEW(arena, struct trial);
    *trial = (struct trial){.spec = spec,
                            .host = host,
                            .arena = arena,
                            .log_folder = arena_printf(arena, "%s/logs", host->trial_folder),
                            .stage = {.recorder = recorder_new(host),
                                      .arena = arena,
                                      .flavor = host->install->server->flavor,
                                      .rng = rng_stream(spec->seed, "steps")}};
    return trial;
}

static void boot(struct trial *trial, const Case *replayed)
{
    struct stage *stage = &trial->stage;
    struct error err;
    stage->replaying = replayed != NULL;
    if (trial_validate_paths(trial->spec->scenario, &err))
        stage->cluster = cluster_new(trial->spec, replayed, trial->host, stage->recorder, &err);
    if (!stage->cluster) {
        recorder_error(stage->recorder, "%s", err.message);
        return;
    }
    recorder_set_bundler(stage->recorder, replayed ? NULL : write_bundle, trial);
    if (cluster_boot(stage->cluster))
        start_executor(trial);
    else
        cluster_report(stage->cluster);
}

void trial_shut_down(struct trial *trial)
{
    if (trial->stage.cluster)
        cluster_shut_down(trial->stage.cluster);
}

void trial_close(struct trial *trial)
{
    if (trial->stage.cluster) {
        cluster_kill(trial->stage.cluster);
        end_executor(trial);
        cluster_free(trial->stage.cluster);
    }
    recorder_free(trial->stage.recorder);
    arena_free(trial->arena);
}

/* A server's data says nothing about a wrong answer that a bundle does not. */
static void keep_remains(struct trial *trial)
{
    static const FindingKind in_data[] = {FINDING_KIND__CRASH, FINDING_KIND__START_FAILURE, FINDING_KIND__CORRUPTION,
                                          FINDING_KIND__LOST_WRITE, FINDING_KIND__REPLICATION};
    bool with_data = false;
    for (size_t i = 0; i < G_N_ELEMENTS(in_data); i++)
        with_data |= recorder_failed_with(trial->stage.recorder, in_data[i]);
    cluster_keep(trial->stage.cluster, arena_printf(trial->arena, "%s/kept", trial->host->trial_folder), with_data);
}

static double cpu_seconds(void)
{
    struct timespec spent;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
    return (double)spent.tv_sec + (double)spent.tv_nsec / 1e9;
}

static void announce(struct trial *trial)
{
    const struct install *install = trial->host->install;
    recorder_event(trial->stage.recorder, "RUN", "scenario", trial->spec->scenario->name, "seed",
                   arena_printf(trial->arena, "%" G_GUINT64_FORMAT, trial->spec->seed), "run",
                   arena_printf(trial->arena, "%u", trial->spec->first_run), "install", install->name, "version",
                   install->server->version_text, NULL);
}

static Verdict conclude(struct trial *trial, double wall_s)
{
    Outcome outcome = OUTCOME__INIT;
    const char *reason = NULL;
    outcome.verdict = recorder_verdict(trial->stage.recorder, &reason);
    outcome.reason = (char *)reason;
    outcome.wall_s = wall_s;
    outcome.client_cpu_s = cpu_seconds();
    recorder_event(trial->stage.recorder, "OUTCOME", "verdict", ENUM_WORD(verdict, outcome.verdict), "reason",
                   *reason ? reason : NULL, "wall_s", arena_printf(trial->arena, "%.2f", wall_s), NULL);
    Record record = RECORD__INIT;
    record.outcome = &outcome;
    recorder_send(trial->stage.recorder, &record);
    return outcome.verdict;
}

/* Why a trial that found nothing is still no pass, or NULL. */
static const char *shortfall_of(struct stage *stage)
{
    return stage->stepped ? executor_shortfall(stage->executor, stage->arena) : "no step applies to this server";
}

Verdict trial_run(const TrialSpec *spec, const struct trial_host *host)
{
    g_autoptr(GTimer) wall = g_timer_new();
    struct trial *trial = trial_new(spec, host);
    struct stage *stage = &trial->stage;
    struct error err;
    announce(trial);
    if (trial_runnable(spec->scenario, host, &err))
        boot(trial, NULL);
    else
        recorder_error(stage->recorder, "%s", err.message);
    if (stage->executor) {
        steps_run(stage, spec->scenario->steps, spec->scenario->n_steps);
        const char *shortfall = recorder_halted(stage->recorder) ? NULL : shortfall_of(stage);
        if (shortfall)
            recorder_inconclusive(stage->recorder, "%s", shortfall);
    }
    if (stage->cluster) {
        cluster_shut_down(stage->cluster);
        end_executor(trial);
        const char *reason = NULL;
        if (recorder_verdict(stage->recorder, &reason) == VERDICT__FAIL)
            keep_remains(trial);
    }
    Verdict verdict = conclude(trial, g_timer_elapsed(wall, NULL));
    trial_close(trial);
    return verdict;
}

static bool host_is_sound(struct trial *trial, struct error *err)
{
    const char *reason = recorder_fault(trial->stage.recorder);
    return !reason || error_set(err, "%s", reason);
}

struct trial *trial_open(const Case *recorded, const struct trial_host *host, struct error *err)
{
    struct trial *trial = trial_new(recorded->spec, host);
    boot(trial, recorded);
    if (host_is_sound(trial, err))
        return trial;
    trial_close(trial);
    return NULL;
}

static void replay_step(void *stage, const Step *step)
{
    step_act(stage, step);
}

bool trial_play(struct trial *trial, Case *recorded, struct error *err)
{
    if (trial->stage.executor)
        executor_replay(trial->stage.executor, recorded, replay_step, &trial->stage);
    cluster_report(trial->stage.cluster);
    return host_is_sound(trial, err);
}

bool trial_reset(struct trial *trial)
{
    if (recorder_halted(trial->stage.recorder))
        return false;
    end_executor(trial);
    if (!cluster_reset(trial->stage.cluster))
        return false;
    start_executor(trial);
    return true;
}
