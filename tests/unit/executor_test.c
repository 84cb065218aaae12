#include "unit.h"

#include <string.h>

#include "agent/executor/connection_log.h"
#include "agent/executor/shortfall.h"
#include "agent/executor/tally.h"
#include "agent/executor/transaction.h"
#include "common/files.h"
#include "common/message.h"

struct bench {
    struct arena *arena;
    const struct phrases *phrases;
    struct owned *owned;
    struct transaction transaction;
};

static void statement(struct bench *bench, Control control, char *label, char *makes, char *drops)
{
    Operation *operation = MESSAGE_NEW(bench->arena, operation);
    operation->statement = MESSAGE_NEW(bench->arena, statement);
    operation->control = control;
    operation->label = label;
    if (makes)
        ARENA_PUSH(bench->arena, operation, makes, makes);
    if (drops)
        ARENA_PUSH(bench->arena, operation, drops, drops);
    transaction_note(&bench->transaction, (struct member){operation, 0}, bench->phrases, bench->owned);
}

static struct bench bench_new(struct arena *arena, const struct phrases *phrases)
{
    struct bench bench = {.arena = arena, .phrases = phrases, .owned = owned_new()};
    transaction_init(&bench.transaction);
    return bench;
}

static void bench_clear(struct bench *bench)
{
    transaction_clear(&bench->transaction);
    owned_free(bench->owned);
}

static void objects_exist_once_their_transaction_commits(void **state)
{
    struct bench bench = bench_new(*state, &postgres_phrases);
    statement(&bench, CONTROL__NO_CONTROL, "", "w0_i1", NULL);
    statement(&bench, CONTROL__BEGIN, "", NULL, NULL);
    statement(&bench, CONTROL__NO_CONTROL, "", "w0_c2", "w0_i1");
    statement(&bench, CONTROL__SAVEPOINT, "a", NULL, NULL);
    statement(&bench, CONTROL__NO_CONTROL, "", "w0_c3", NULL);
    statement(&bench, CONTROL__ROLLBACK_TO, "a", NULL, NULL);
    statement(&bench, CONTROL__NO_CONTROL, "", "w0_c4", NULL);
    statement(&bench, CONTROL__RELEASE, "a", NULL, NULL);
    assert_int_equal(bench.transaction.members->len, 3);
    assert_true(transaction_sees(&bench.transaction, bench.owned, "w0_c2"));
    assert_false(transaction_sees(&bench.transaction, bench.owned, "w0_i1"));
    statement(&bench, CONTROL__PREPARE, "w0_x1", NULL, NULL);
    assert_true(owned_has(bench.owned, "w0_i1"));
    statement(&bench, CONTROL__COMMIT_PREPARED, "w0_x1", NULL, NULL);

    struct names names = owned_expected(bench.owned, *state);
    assert_int_equal(names.n_items, 2);
    assert_true(names_contain(names, "w0_c2") && names_contain(names, "w0_c4"));
    bench_clear(&bench);
}

static void a_rollback_undoes_ddl_on_postgres_alone(void **state)
{
    const struct phrases *flavors[] = {&postgres_phrases, &mysql_phrases};
    for (size_t i = 0; i < G_N_ELEMENTS(flavors); i++) {
        struct bench bench = bench_new(*state, flavors[i]);
        statement(&bench, CONTROL__BEGIN, "", NULL, NULL);
        statement(&bench, CONTROL__NO_CONTROL, "", "w0_t1", NULL);
        statement(&bench, CONTROL__ROLLBACK, "", NULL, NULL);
        assert_int_equal(owned_has(bench.owned, "w0_t1"), flavors[i] == &mysql_phrases);
        bench_clear(&bench);
    }
}

static void owned_names_have_one_form(void **state)
{
    (void)state;
    assert_true(owned_is_name("w3_c12") && owned_is_name("w127_idx0"));
    const char *others[] = {"", "w", "w3", "w3_", "w3_c", "w_c1", "w3_12", "w3_t1_pkey", "w3_i1_ccnew", "t0"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(owned_is_name(others[i]));
}

static void quoted_text_is_one_line_under_any_mode(void **state)
{
    assert_string_equal(db_quote_literal(*state, FLAVOR__POSTGRES, "it's"), "'it''s'");
    assert_string_equal(db_quote_literal(*state, FLAVOR__POSTGRES, "a\\'\n"), "E'a\\\\''\\n'");
    assert_string_equal(db_quote_literal(*state, FLAVOR__MYSQL, "\\'"), "_utf8mb4 X'5C27'");
    assert_string_equal(db_quote_name(*state, FLAVOR__MYSQL, "a`b"), "`a``b`");
    assert_string_equal(db_quote_name(*state, FLAVOR__POSTGRES, "a\"b"), "\"a\"\"b\"");
}

static void logs_have_a_statement_a_line_and_stay_bounded(void **state)
{
    struct error err;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    struct connection_log *log = connection_log_open(folder, "../w1", 50, &err);
    connection_log_add(log, &(struct logged_statement){"SET work_mem = '64kB'", 2, 812, 3301, 41, "ok"});
    connection_log_add(log, &(struct logged_statement){"SELECT\n1", 2, 0, 3302, 0, "40001"});
    assert_true(connection_log_flush(log, &err));
    connection_log_close(log);
    assert_string_equal(file_read(arena_printf(*state, "%s/sql-conn-___w1.log.1", folder), NULL, *state, &err),
                        "SET work_mem = '64kB'; -- n=2.812 seq=3301 us=41 result=ok\n");
    assert_string_equal(file_read(arena_printf(*state, "%s/sql-conn-___w1.log", folder), NULL, *state, &err),
                        "SELECT 1; -- seq=3302 us=0 result=40001\n");
    assert_true(tree_remove(folder, &err));
}

static const char *shortfall(const struct tally *tally, const Scenario *scenario, struct arena *arena)
{
    Stats stats = STATS__INIT;
    tally_report(tally, &stats, arena);
    const char *reason = shortfall_of(&stats, scenario, FLAVOR__POSTGRES, arena);
    return reason ? reason : "";
}

static void add_times(struct tally *tally, int times, const char *action, const char *result)
{
    while (times--)
        tally_add(tally, action, result, 1, 100);
}

static void too_little_success_is_a_shortfall(void **state)
{
    Scenario scenario = SCENARIO__INIT;
    struct tally *tally = tally_new("w0");
    assert_string_equal(shortfall(tally, &scenario, *state), "the workers sent no statement");
    add_times(tally, 100, "set_session_variable", "ok");
    assert_string_equal(shortfall(tally, &scenario, *state), "");
    add_times(tally, 10, "insert", "25006");
    assert_string_equal(shortfall(tally, &scenario, *state), "only 0 of 10 statements succeeded");
    add_times(tally, 39, "insert", "ok");
    assert_string_equal(shortfall(tally, &scenario, *state), "only 39 statements succeeded, and a pass takes 40");
    add_times(tally, 1, "insert", "ok");
    assert_string_equal(shortfall(tally, &scenario, *state), "");

    UserAction action = USER_ACTION__INIT;
    action.name = "mine";
    action.n_sql = 2;
    scenario.actions = (UserAction *[]){&action};
    scenario.n_actions = 1;
    add_times(tally, 3, "mine", "ok");
    add_times(tally, 3, "mine", "42601");
    assert_string_equal(shortfall(tally, &scenario, *state), "the action mine never succeeded: it got error 42601");
    add_times(tally, 2, "mine", "ok");
    assert_string_equal(shortfall(tally, &scenario, *state), "");
    tally_free(tally);
}

static void latencies_fall_in_powers_of_two(void **state)
{
    struct tally *tally = tally_new("w0");
    const uint64_t times[] = {0, 1, 3, 4, UINT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        tally_add(tally, "select", "ok", i, times[i]);
    Stats stats = STATS__INIT;
    tally_report(tally, &stats, *state);
    const ActionStats *counts = stats.actions[0];
    assert_memory_equal(counts->latency, ((uint64_t[]){1, 1, 1, 1, 0}), 5 * sizeof(uint64_t));
    assert_int_equal(counts->latency[counts->n_latency - 1], 1);
    assert_int_equal(counts->rows, 10);
    assert_int_equal(counts->with_rows, 4);
    tally_free(tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(objects_exist_once_their_transaction_commits),
        ARENA_TEST(a_rollback_undoes_ddl_on_postgres_alone),
        ARENA_TEST(owned_names_have_one_form),
        ARENA_TEST(quoted_text_is_one_line_under_any_mode),
        ARENA_TEST(logs_have_a_statement_a_line_and_stay_bounded),
        ARENA_TEST(too_little_success_is_a_shortfall),
        ARENA_TEST(latencies_fall_in_powers_of_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
