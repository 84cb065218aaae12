#include "unit.h"

#include <string.h>

#include "simulation.h"

enum { SCHEDULES = 10000, SCHEDULES_PER_STORE = 250 };

#define AGENT(agent_name, count, ...)                                                                                  \
    {                                                                                                                  \
        .name = (agent_name), .slots = (count), .installs = {"pg"}, __VA_ARGS__                                        \
    }

static struct store *new_store(void)
{
    struct error err;
    struct store *store = store_open(NULL, STORE_CREATE, &err);
    assert_non_null(store);
    return store;
}

static void start(struct simulation *sim)
{
    sim_start(sim, new_store(), 1);
}

static void finish(struct simulation *sim)
{
    sim_finish(sim);
    store_close(sim->store);
}

static uint64_t ended(const SweepStatus *status)
{
    return status->passed + status->failed + status->inconclusive + status->errors;
}

static unsigned sometimes(struct rng *rng, unsigned most)
{
    return rng_percent(rng, 70) ? rng_below(rng, most + 1) : 0;
}

static void run_schedule(struct store *store, uint64_t seed)
{
    struct rng rng = rng_stream(seed, "schedule");
    struct simulation sim = {.bundles = seed % 100 == 0};
    sim.faults.lose = sometimes(&rng, 25);
    sim.faults.repeat = sometimes(&rng, 25);
    sim.faults.delay = sometimes(&rng, 25);
    sim.faults.crash_coordinator = sometimes(&rng, 10);
    sim.faults.restart_agent = sometimes(&rng, 10);
    sim.faults.silence_agent = sometimes(&rng, 10);
    static const char *const names[] = {"a", "b", "c"};
    for (size_t i = rng_below(&rng, G_N_ELEMENTS(names)) + 1; i-- > 0;)
        sim.agents[i] = (struct sim_agent)AGENT(names[i], 1 + rng_below(&rng, 2), .trial_steps = rng_below(&rng, 4));
    sim.finding_percent = sim.bundles ? 50 : 10;
    sim_start(&sim, store, seed);
    SweepRequest *request = sim_request(&sim, 1 + rng_below(&rng, 3));
    request->rolls = 1 + rng_percent(&rng, 20);
    request->reduce_ms = 60000;
    uint64_t sweep = sim_submit(&sim, request);

    bool cancelled = rng_percent(&rng, 10);
    if (cancelled) {
        sim_run(&sim, rng_below(&rng, 8));
        store_begin(store);
        assert_true(scheduler_cancel(sim.scheduler, sweep, "cancelled", &(struct error){0}));
        sim_commit(&sim);
    }
    sim_run_to_end(&sim, sweep);

    const SweepStatus *status = sim_status(&sim, sweep);
    uint64_t distinct =
        STORE_RUN(store, "SELECT count(DISTINCT seed * 100 + first_run) FROM trials WHERE sweep = ?", SQL_INT(sweep));
    assert_int_equal(ended(status), distinct);
    assert_true(cancelled ? distinct <= status->planned : distinct == status->planned);
    assert_int_equal(STORE_RUN(store, "SELECT count(*) FROM jobs"), 0);
    sim_finish(&sim);
}

static void every_trial_ends_once_under_any_faults(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < SCHEDULES;) {
        g_autoptr(Store) store = new_store();
        do
            run_schedule(store, ++seed);
        while (seed % SCHEDULES_PER_STORE);
    }
}

static void a_silent_agent_loses_its_trial_but_not_its_finding(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 1, .trial_steps = 100), AGENT("b", 0)}, .finding_percent = 100};
    start(&sim);
    uint64_t sweep = sim_submit(&sim, sim_request(&sim, 1));
    sim_run(&sim, 6);
    sim.agents[0].silent = true;
    sim.agents[1].slots = 1;
    sim.finding_percent = 0;
    sim_run_to_end(&sim, sweep);
    assert_int_equal(sim.agents[1].leases[LEASE_KIND__TRIAL], 1);
    assert_int_equal(sim_status(&sim, sweep)->failed, 1);
    assert_int_equal(sim_status(&sim, sweep)->new_failures, 1);
    finish(&sim);
}

static void a_trial_that_keeps_losing_its_agent_is_an_error(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 1)}, .faults.restart_agent = 100};
    start(&sim);
    uint64_t sweep = sim_submit(&sim, sim_request(&sim, 1));
    sim_run_to_end(&sim, sweep);
    assert_int_equal(sim_status(&sim, sweep)->errors, 1);
    finish(&sim);
}

static void a_broken_host_is_set_aside_and_eats_nothing(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("bad", 1, .error = "no space"), AGENT("good", 1, .trial_steps = 3)}};
    start(&sim);
    uint64_t sweep = sim_submit(&sim, sim_request(&sim, 30));
    sim_run(&sim, 20);
    const AgentStatus *bad = scheduler_status(sim.scheduler, 0, true, sim.arena)->agents[0];
    assert_string_equal(bad->state, "set-aside");
    assert_non_null(strstr(bad->note, "no space"));
    sim_run_to_end(&sim, sweep);
    assert_int_equal(sim_status(&sim, sweep)->passed, 30);
    assert_int_equal(sim.agents[0].leases[LEASE_KIND__TRIAL], 5);
    finish(&sim);
}

static void a_higher_priority_goes_first_and_equals_share(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 3)}};
    start(&sim);
    uint64_t first = sim_submit(&sim, sim_request(&sim, 1000000000)),
             second = sim_submit(&sim, sim_request(&sim, 1000));
    SweepRequest *urgent = sim_request(&sim, 9);
    urgent->priority = 1;
    sim_run_to_end(&sim, sim_submit(&sim, urgent));
    assert_int_equal(ended(sim_status(&sim, first)) + ended(sim_status(&sim, second)), 0);
    sim_run(&sim, 20);
    assert_in_range(ended(sim_status(&sim, first)), 28, 32);
    assert_in_range(ended(sim_status(&sim, second)), 28, 32);
    finish(&sim);
}

static void a_sweep_that_nobody_can_run_says_why(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 1, .unfit = "it needs PostgreSQL 17")}};
    start(&sim);
    SweepRequest *elsewhere = sim_request(&sim, 1);
    ARENA_PUSH(sim.arena, elsewhere, installs, "nightly");
    uint64_t unfit = sim_submit(&sim, sim_request(&sim, 1)), missing = sim_submit(&sim, elsewhere);
    assert_string_equal(sim_status(&sim, unfit)->note, "no agent is connected");
    sim_run(&sim, 3);
    assert_true(sim_status(&sim, unfit)->stuck);
    assert_string_equal(sim_status(&sim, unfit)->note, "no agent can run it: pg on a: it needs PostgreSQL 17");
    assert_string_equal(sim_status(&sim, missing)->note, "no agent has an install named \"nightly\"");
    finish(&sim);
}

static void each_install_gets_every_seed_with_run_indices_of_its_own(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 1), {.name = "b", .slots = 1, .installs = {"my"}}}};
    start(&sim);
    SweepRequest *request = sim_request(&sim, 5);
    request->rolls = 2;
    request->installs = (char *[]){"pg", "my"};
    request->n_installs = 2;
    sim_run_to_end(&sim, sim_submit(&sim, request));
    assert_int_equal(sim.agents[0].leases[LEASE_KIND__TRIAL], 10);
    assert_int_equal(sim.agents[1].leases[LEASE_KIND__TRIAL], 10);
    assert_int_equal(STORE_RUN(sim.store, "SELECT count(DISTINCT seed * 100 + first_run / 2) FROM trials"), 20);
    finish(&sim);
}

static void tasks_take_a_quarter_of_the_slots_until_trials_run_out(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 8, .trial_steps = 4)}, .finding_percent = 100, .bundles = true};
    start(&sim);
    SweepRequest *request = sim_request(&sim, 32);
    request->reduce_ms = 60000;
    uint64_t sweep = sim_submit(&sim, request);
    sim_run(&sim, 14);
    assert_int_equal(sim_status(&sim, sweep)->running, 6);
    sim_run_to_end(&sim, sweep);
    assert_int_equal(sim.agents[0].leases[LEASE_KIND__REDUCTION], 32);
    assert_int_equal(STORE_RUN(sim.store, "SELECT count(reduction) FROM bundles"), 32);
    finish(&sim);
}

static uint64_t new_failures_with_baseline(bool shows, uint64_t *trials)
{
    struct simulation sim = {.agents = {{.name = "a", .slots = 1, .installs = {"old", "pg"}, .baseline_shows = shows}},
                             .finding_percent = 100,
                             .bundles = true};
    start(&sim);
    SweepRequest *request = sim_request(&sim, 12);
    request->baseline = "old";
    request->fail_fast = 1;
    uint64_t sweep = sim_submit(&sim, request);
    sim_run_to_end(&sim, sweep);
    assert_int_equal(STORE_RUN(sim.store, "SELECT count(*) FROM results WHERE json ->> 'install' = 'old'"), 0);
    *trials = ended(sim_status(&sim, sweep));
    uint64_t failures = sim_status(&sim, sweep)->new_failures;
    finish(&sim);
    return failures;
}

static void fail_fast_waits_for_the_baseline(G_GNUC_UNUSED void **state)
{
    uint64_t trials = 0;
    assert_int_equal(new_failures_with_baseline(true, &trials), 0);
    assert_int_equal(trials, 12);
    assert_int_not_equal(new_failures_with_baseline(false, &trials), 0);
    assert_in_range(trials, 1, 4);
}

static void a_deadline_holds_even_if_an_agent_is_silent(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 1, .trial_steps = 1000), AGENT("b", 1, .trial_steps = 1000)}};
    start(&sim);
    SweepRequest *request = sim_request(&sim, 100);
    request->deadline_ms = 10000;
    uint64_t sweep = sim_submit(&sim, request);
    sim_run(&sim, 15);
    sim.agents[1].silent = true;
    sim_run_to_end(&sim, sweep);
    const SweepStatus *status = sim_status(&sim, sweep);
    assert_int_equal(status->state, SWEEP_STATE__DONE);
    assert_in_range(status->elapsed_ms, 8000, 9500);
    assert_int_equal(status->inconclusive, 2);
    assert_int_equal(status->errors, 0);
    finish(&sim);
}

static void every_failure_reaches_the_baseline_before_the_deadline(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {
        .agents = {{.name = "a", .slots = 8, .installs = {"old", "pg"}, .baseline_shows = true, .spends_budget = true}},
        .finding_percent = 100,
        .bundles = true};
    start(&sim);
    SweepRequest *request = sim_request(&sim, 80);
    request->baseline = "old";
    request->reduce_ms = request->deadline_ms = 120000;
    uint64_t sweep = sim_submit(&sim, request);
    sim_run_to_end(&sim, sweep);
    assert_int_equal(sim_status(&sim, sweep)->failed, 80);
    assert_int_equal(sim_status(&sim, sweep)->new_failures, 0);
    finish(&sim);
}

static void a_timed_sweep_lets_its_last_trials_finish(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {.agents = {AGENT("a", 1, .trial_steps = 4)}};
    start(&sim);
    SweepRequest *request = sim_request(&sim, 1000);
    request->for_ms = 5000;
    uint64_t sweep = sim_submit(&sim, request);
    sim_run_to_end(&sim, sweep);
    assert_int_equal(sim_status(&sim, sweep)->passed, 3);
    assert_int_equal(ended(sim_status(&sim, sweep)), 3);
    finish(&sim);
}

static void a_repeated_submission_makes_one_sweep(G_GNUC_UNUSED void **state)
{
    struct simulation sim = {0};
    struct error err;
    start(&sim);
    SweepRequest *request = sim_request(&sim, 5);
    store_begin(sim.store);
    assert_int_equal(scheduler_submit(sim.scheduler, 7, request, &err), 1);
    assert_int_equal(scheduler_submit(sim.scheduler, 7, request, &err), 1);
    ARENA_PUSH(sim.arena, request, seeds, request->seeds[0]);
    assert_int_equal(scheduler_submit(sim.scheduler, 8, request, &err), 0);
    assert_string_equal(err.message, "seed 1 is given twice");
    sim_commit(&sim);
    finish(&sim);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_agent_loses_its_trial_but_not_its_finding),
        cmocka_unit_test(a_trial_that_keeps_losing_its_agent_is_an_error),
        cmocka_unit_test(a_broken_host_is_set_aside_and_eats_nothing),
        cmocka_unit_test(a_higher_priority_goes_first_and_equals_share),
        cmocka_unit_test(a_sweep_that_nobody_can_run_says_why),
        cmocka_unit_test(each_install_gets_every_seed_with_run_indices_of_its_own),
        cmocka_unit_test(tasks_take_a_quarter_of_the_slots_until_trials_run_out),
        cmocka_unit_test(fail_fast_waits_for_the_baseline),
        cmocka_unit_test(a_deadline_holds_even_if_an_agent_is_silent),
        cmocka_unit_test(every_failure_reaches_the_baseline_before_the_deadline),
        cmocka_unit_test(a_timed_sweep_lets_its_last_trials_finish),
        cmocka_unit_test(a_repeated_submission_makes_one_sweep),
        cmocka_unit_test(every_trial_ends_once_under_any_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
