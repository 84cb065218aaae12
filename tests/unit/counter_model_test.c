#include "unit.h"

#include "agent/check/counter_model.h"
#include "common/random.h"

static Increment adding(int64_t *key, int64_t *amount)
{
    return (Increment){.n_keys = 1, .keys = key, .n_amounts = 1, .amounts = amount};
}

static struct counter_model with_counter_3(enum certainty certainty)
{
    struct counter_model model = {0};
    counter_model_add(&model, &(Increment){.creates = true, .n_keys = 1, .keys = &(int64_t){3}}, certainty);
    return model;
}

static bool admits(const struct counter_model *model, int64_t key, int64_t amount)
{
    Increment increment = adding(&key, &amount);
    return counter_model_admits(model, &increment);
}

static void add(struct counter_model *model, int64_t amount, enum certainty certainty)
{
    Increment increment = adding(&(int64_t){3}, &amount);
    counter_model_add(model, &increment, certainty);
}

static enum counter_verdict verdict_on(struct counter_model model, int64_t value)
{
    return counter_model_settle(&model, 3, value);
}

static void only_sound_increments_of_known_counters_are_admitted(void **state)
{
    (void)state;
    struct counter_model model = with_counter_3(COMMIT_DURABLE), doubtful = with_counter_3(COMMIT_IN_DOUBT);
    assert_true(admits(&model, 3, MAX_INCREMENT));
    assert_false(admits(&doubtful, 3, 1));
    assert_false(admits(&model, 2, 1) || admits(&model, -1, 1) || admits(&model, MAX_COUNTERS, 1));
    assert_false(admits(&model, 3, 0) || admits(&model, 3, MAX_INCREMENT + 1));
    assert_false(counter_model_admits(&model, &(Increment){.n_keys = 1, .keys = &(int64_t){3}}));
}

static void each_bound_is_exact(void **state)
{
    (void)state;
    struct counter_model model = with_counter_3(COMMIT_DURABLE);
    add(&model, 100, COMMIT_DURABLE);
    add(&model, 10, COMMIT_AT_RISK);
    add(&model, 1, COMMIT_IN_DOUBT);
    assert_int_equal(verdict_on(model, NO_COUNTER), COUNTER_BELOW);
    assert_int_equal(verdict_on(model, 99), COUNTER_BELOW);
    assert_int_equal(verdict_on(model, 100), COUNTER_BELOW_BY_RISK);
    assert_int_equal(verdict_on(model, 109), COUNTER_BELOW_BY_RISK);
    assert_int_equal(verdict_on(model, 110), COUNTER_RIGHT);
    assert_int_equal(verdict_on(model, 111), COUNTER_RIGHT);
    assert_int_equal(verdict_on(model, 112), COUNTER_ABOVE);
}

static void a_row_that_was_made_at_risk_may_go(void **state)
{
    (void)state;
    struct counter_model model = with_counter_3(COMMIT_AT_RISK);
    assert_int_equal(counter_model_settle(&model, 3, NO_COUNTER), COUNTER_BELOW_BY_RISK);
    assert_false(admits(&model, 3, 1));
}

/* The server's log is written in order, so a durable commit saves all before it. */
static void a_correct_server_is_never_blamed_and_a_reading_ends_all_doubt(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct rng rng = rng_stream(seed, "counters");
        struct counter_model model = with_counter_3(COMMIT_DURABLE);
        int64_t value = 0, written = 0;
        for (int round = 0; round < 10; round++) {
            for (int64_t i = rng_between(&rng, 0, 5); i > 0; i--) {
                enum certainty certainty = (enum certainty)rng_below(&rng, 3);
                int64_t amount = rng_between(&rng, 1, 999);
                add(&model, amount, certainty);
                value += certainty != COMMIT_IN_DOUBT || rng_percent(&rng, 50) ? amount : 0;
                written = certainty == COMMIT_DURABLE ? value : written;
            }
            bool crashes = rng_percent(&rng, 40);
            value = crashes ? written : value;
            enum counter_verdict verdict = counter_model_settle(&model, 3, value);
            assert_true(verdict == COUNTER_RIGHT || (crashes && verdict == COUNTER_BELOW_BY_RISK));
            assert_int_equal(verdict_on(model, value + 1), COUNTER_ABOVE);
            assert_int_not_equal(verdict_on(model, value - 1), COUNTER_RIGHT);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_sound_increments_of_known_counters_are_admitted),
        cmocka_unit_test(each_bound_is_exact),
        cmocka_unit_test(a_row_that_was_made_at_risk_may_go),
        cmocka_unit_test(a_correct_server_is_never_blamed_and_a_reading_ends_all_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
