#include "unit.h"

#include "common/random.h"

static void streams_depend_on_seed_and_name_alone(void **state)
{
    (void)state;
    struct rng first = rng_stream(42, "worker-%d", 3), again = rng_stream(42, "worker-3");
    struct rng other_name = rng_stream(42, "worker-4"), other_seed = rng_stream(43, "worker-3");
    uint64_t draw = rng_next(&first);
    assert_int_equal(draw, rng_next(&again));
    assert_int_not_equal(draw, rng_next(&other_name));
    assert_int_not_equal(draw, rng_next(&other_seed));
}

static void draws_keep_their_bounds_and_weights(void **state)
{
    (void)state;
    struct rng rng = rng_stream(1, "bounds");
    const uint32_t weights[] = {0, 1, 0, 3};
    unsigned hits[5] = {0};
    for (int i = 0; i < 4000; i++) {
        assert_in_range(rng_between(&rng, -3, 3) + 3, 0, 6);
        hits[rng_weighted(&rng, weights, 4)]++;
    }
    assert_int_equal(hits[0] + hits[2] + hits[4], 0);
    assert_in_range(hits[3], 2800, 3200);
    assert_int_equal(rng_weighted(&rng, weights, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_depend_on_seed_and_name_alone),
        cmocka_unit_test(draws_keep_their_bounds_and_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
