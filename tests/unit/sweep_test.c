#include "unit.h"

#include "coordinator/sweep.h"

static void seeds_go_to_the_scenarios_that_fit_by_their_shares(G_GNUC_UNUSED void **state)
{
    Scenario plain = SCENARIO__INIT, unfit = SCENARIO__INIT, favoured = SCENARIO__INIT;
    unfit.share = 9;
    favoured.share = 3;
    SweepRequest request = {.scenarios = (Scenario *[]){&favoured, &unfit, &plain}, .n_scenarios = 3};
    InstallFit fit = {.scenarios = (uint32_t[]){0, 2}, .n_scenarios = 2};
    static const uint32_t turns[] = {0, 2, 0, 0};
    for (uint64_t seed = 1; seed <= 12; seed++)
        assert_int_equal(sweep_scenario(&request, &fit, seed), turns[(seed - 1) % G_N_ELEMENTS(turns)]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(seeds_go_to_the_scenarios_that_fit_by_their_shares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
