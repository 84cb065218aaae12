/* Fills an output folder with made-up trials of a real one's size, and times each report format on it, cold and warm.
 * Usage: report_bench DIR [TRIALS] */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/random.h"
#include "common/words.h"
#include "coordinator/report/report.h"
#include "coordinator/store.h"
#include "coordinator/triage/triage.h"

enum { NODES = 2, VARIABLES = 60, WORKERS = 6, ACTIONS = 40, FAILURES = 40, FAILING_PERCENT = 30, BATCH = 1000 };

static NodeSettings *make_roll(struct rng *rng, struct arena *arena)
{
    NodeSettings *roll = MESSAGE_NEW(arena, node_settings);
    roll->node = "primary";
    for (int i = 0; i < VARIABLES; i++) {
        Setting *setting = MESSAGE_NEW(arena, setting);
        setting->name = arena_printf(arena, "some_variable_%d", i);
        setting->value = arena_printf(arena, "%ukB", 64U << rng_below(rng, 6));
        ARENA_PUSH(arena, roll, startup, setting);
    }
    return roll;
}

static Stats *make_stats(struct rng *rng, struct arena *arena)
{
    Stats *stats = MESSAGE_NEW(arena, stats);
    stats->workload_s = 10;
    for (int i = 0; i < WORKERS * ACTIONS; i++) {
        ActionStats *action = MESSAGE_NEW(arena, action_stats);
        action->worker = arena_printf(arena, "w%d", i / ACTIONS);
        action->action = arena_printf(arena, "some_action_%d", i % ACTIONS);
        for (int bucket = 0; bucket < 16; bucket++) {
            ARENA_PUSH(arena, action, latency, rng_below(rng, 30));
            action->ok = action->total += action->latency[bucket];
        }
        ARENA_PUSH(arena, stats, actions, action);
    }
    return stats;
}

static void add_trial(struct triage *triage, uint64_t trial, Stats *stats, struct rng *rng, struct arena *arena)
{
    TrialPlace place = TRIAL_PLACE__INIT;
    place.sweep = 1;
    place.trial = place.seed = trial;
    place.time_ms = 20000 + trial * 300;
    place.agent = arena_printf(arena, "host-%u", rng_below(rng, 50));
    TrialResult result = TRIAL_RESULT__INIT;
    result.place = &place;
    result.stats = stats;
    result.outcome = MESSAGE_NEW(arena, outcome);
    result.outcome->verdict = rng_percent(rng, FAILING_PERCENT) ? VERDICT__FAIL : VERDICT__PASS;
    for (int i = 0; i < NODES; i++)
        ARENA_PUSH(arena, &result, rolls, make_roll(rng, arena));
    if (result.outcome->verdict == VERDICT__FAIL) {
        Finding *finding = MESSAGE_NEW(arena, finding);
        finding->code = "SIGSEGV";
        finding->settings = result.rolls;
        finding->n_settings = result.n_rolls;
        ARENA_PUSH(arena, finding, frames, arena_printf(arena, "function_%u", rng_below(rng, FAILURES)));
        triage_add_finding(triage, &place, finding);
    }
    triage_add_result(triage, &result);
}

static bool fill(const char *dir, uint64_t trials, struct error *err)
{
    g_autoptr(Store) store = store_open(dir, STORE_CREATE, err);
    if (!store)
        return false;
    if (STORE_RUN(store, "SELECT count(*) FROM sweeps"))
        return true;
    g_autoptr(Triage) triage = triage_open(store, dir);
    g_autoptr(Arena) arena = arena_new(), lasting = arena_new();
    struct rng rng = rng_stream(1, "trials");
    Stats *stats = make_stats(&rng, lasting);
    clock_t start = clock();
    store_begin(store);
    STORE_RUN(store,
              "INSERT INTO sweeps (token, scenario, state, planned, created_ms) VALUES (1, 'made-up', 'done', 0, 0)");
    for (uint64_t trial = 1; trial <= trials; trial++, arena_reset(arena)) {
        add_trial(triage, trial, stats, &rng, arena);
        if (trial % BATCH == 0 && !store_commit(store, err))
            return false;
        if (trial % BATCH == 0)
            store_begin(store);
    }
    printf("storing  %6.0f us of CPU a trial\n", (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / (double)trials);
    return store_commit(store, err);
}

static void drop_from_cache(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, "squall.db", NULL);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    fdatasync(file);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
}

static bool time_report(const char *dir, const ReportRequest *request, const char *cache, FILE *sink, struct error *err)
{
    clock_t cpu = clock();
    int64_t wall = g_get_monotonic_time();
    bool ok = report_write(dir, request, sink, NULL, err);
    printf("%-6s %s %6.3f s, %.3f s of CPU\n", ENUM_WORD(report_format, request->format), cache,
           (double)(g_get_monotonic_time() - wall) / G_USEC_PER_SEC, (double)(clock() - cpu) / CLOCKS_PER_SEC);
    return ok;
}

int main(int argc, char **argv)
{
    struct error err = {.message = "usage: report_bench DIR [TRIALS]"};
    FILE *sink = fopen("/dev/null", "we");
    bool ok = argc > 1 && fill(argv[1], argc > 2 ? strtoull(argv[2], NULL, 10) : 100000, &err);
    ReportRequest request = REPORT_REQUEST__INIT;
    for (; ok && request.format <= REPORT_FORMAT__BUG; request.format++) {
        drop_from_cache(argv[1]);
        ok = time_report(argv[1], &request, "cold", sink, &err) && time_report(argv[1], &request, "warm", sink, &err);
    }
    fclose(sink);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    return ok ? 0 : 1;
}
