#include "unit.h"

#include <string.h>

#include "agent/vars/readback.h"

static void boot(struct history *history, const char *value, uint64_t now)
{
    Setting *setting = &(Setting)SETTING__INIT;
    setting->name = "x";
    setting->value = (char *)value;
    history_boot(history, 7, (struct settings){&setting, 1}, (struct settings){&setting, 1}, now);
}

static size_t begin(struct history *history, Mechanism mechanism, const char *value, uint64_t now)
{
    Setting setting = {.name = "X", .value = (char *)value};
    return history_begin(history, &(Toggle){.mechanism = mechanism, .setting = &setting}, now);
}

static void change(struct history *history, Mechanism mechanism, const char *value, enum change_result result,
                   uint64_t now)
{
    history_end(history, begin(history, mechanism, value, now), result, now + 1);
}

/* Which of the values a to d may have held. */
static const char *held(struct history *history, uint64_t from, uint64_t until, struct arena *arena)
{
    const char *values = "";
    for (const char *letter = "abcd"; *letter; letter++)
        if (history_may_have_held(history, "x", (char[]){*letter, 0}, from, until, arena))
            values = arena_printf(arena, "%s%c", values, *letter);
    return values;
}

static const char *expected(struct history *history, size_t mark, struct arena *arena)
{
    struct expectation expectation = history_expect(history, "x", mark, arena);
    const char *values = "";
    for (size_t i = 0; expectation.newest && i < expectation.n_values; i++)
        values = arena_printf(arena, "%s%s", values, expectation.values[i]);
    return values;
}

static void a_global_change_holds_from_its_end_to_the_next_boot(void **state)
{
    struct history *history = history_new("primary");
    boot(history, "a", 1);
    change(history, MECHANISM__GLOBAL, "b", CHANGE_MADE, 10);
    change(history, MECHANISM__GLOBAL, "c", CHANGE_REFUSED, 20);
    boot(history, "a", 30);
    assert_string_equal(held(history, 2, 9, *state), "a");
    assert_string_equal(held(history, 10, 11, *state), "ab");
    assert_string_equal(held(history, 12, 29, *state), "b");
    assert_string_equal(held(history, 31, 99, *state), "a");
    history_free(history);
}

static void a_reload_is_pending_until_seen_and_survives_a_restart(void **state)
{
    struct history *history = history_new("primary");
    boot(history, "a", 1);
    change(history, MECHANISM__RELOAD, "b", CHANGE_MADE, 10);
    change(history, MECHANISM__RELOAD, "c", CHANGE_MADE, 20);
    assert_string_equal(held(history, 25, 25, *state), "abc");
    assert_string_equal(expected(history, history_mark(history), *state), "c");
    history_observed(history, "x", history_mark(history), true, 30);
    assert_string_equal(held(history, 31, 39, *state), "c");

    boot(history, "d", 40);
    assert_string_equal(held(history, 41, 49, *state), "c");
    history_reset_auto_conf(history);
    boot(history, "d", 50);
    assert_string_equal(held(history, 51, 59, *state), "d");

    const NodeSettings *snapshot = history_snapshot(history, *state);
    assert_string_equal(snapshot->node, "primary");
    assert_string_equal(snapshot->startup[0]->value, "d");
    assert_int_equal(snapshot->n_changes, 2);
    assert_string_equal(snapshot->changes[1]->setting->value, "c");
    assert_int_equal(snapshot->changes[1]->from, 20);
    assert_int_equal(snapshot->changes[1]->until, 30);
    history_free(history);
}

static void races_and_lost_answers_leave_either_value(void **state)
{
    struct history *history = history_new("primary");
    boot(history, "a", 1);
    size_t mark = history_mark(history);
    size_t slow = begin(history, MECHANISM__GLOBAL, "b", 10);
    change(history, MECHANISM__GLOBAL, "c", CHANGE_MADE, 11);
    assert_string_equal(expected(history, history_mark(history), *state), "");
    history_end(history, slow, CHANGE_MADE, 13);
    assert_string_equal(expected(history, mark, *state), "");
    assert_string_equal(expected(history, history_mark(history), *state), "bc");
    change(history, MECHANISM__GLOBAL, "d", CHANGE_UNKNOWN, 20);
    assert_string_equal(expected(history, history_mark(history), *state), "bcd");
    change(history, MECHANISM__GLOBAL, "a", CHANGE_MADE, 30);
    assert_string_equal(held(history, 32, 99, *state), "a");
    history_free(history);
}

/* Three clients race against a server that applies a change at some moment while it is under way. */
static void the_true_value_is_never_ruled_out(void **state)
{
    static const char *const values[] = {"a", "b", "c", "d"};
    enum { MOMENTS = 300 };
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct rng rng = rng_stream(seed, "test");
        struct history *history = history_new("primary");
        const char *truth[MOMENTS] = {"a"};
        struct client {
            size_t change;
            const char *value;
            bool applied;
        } clients[3] = {0};
        boot(history, "a", 0);
        for (uint64_t now = 1; now < MOMENTS; now++) {
            struct client *client = &RNG_PICK(&rng, clients);
            truth[now] = truth[now - 1];
            if (!client->change) {
                client->value = RNG_PICK(&rng, values);
                client->change = begin(history, MECHANISM__GLOBAL, client->value, now);
            } else if (!client->applied && rng_percent(&rng, 80)) {
                truth[now] = client->value;
                client->applied = true;
            } else {
                enum change_result known = client->applied ? CHANGE_MADE : CHANGE_REFUSED;
                history_end(history, client->change, rng_percent(&rng, 20) ? CHANGE_UNKNOWN : known, now);
                *client = (struct client){0};
            }
            const char *allowed = expected(history, history_mark(history), *state);
            assert_true(!*allowed || strstr(allowed, truth[now]));
        }
        for (uint64_t then = 1; then < MOMENTS; then++)
            assert_non_null(strstr(held(history, then, then, *state), truth[then]));
        history_free(history);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_global_change_holds_from_its_end_to_the_next_boot),
        ARENA_TEST(a_reload_is_pending_until_seen_and_survives_a_restart),
        ARENA_TEST(races_and_lost_answers_leave_either_value),
        ARENA_TEST(the_true_value_is_never_ruled_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
