#include <glib/gstdio.h>
#include <string.h>

#include "agent/executor/journal.h"
#include "agent/executor/owned.h"
#include "agent/executor/transaction.h"
#include "agent/executor/transcript.h"
#include "agent/vars/pool.h"
#include "agent/workload/workload.h"
#include "common/message.h"
#include "common/yaml_message.h"
#include "unit.h"

static const ServerInfo servers[] = {
    {PROTOBUF_C_MESSAGE_INIT(&server_info__descriptor), FLAVOR__POSTGRES, false, 120003, "", ""},
    {PROTOBUF_C_MESSAGE_INIT(&server_info__descriptor), FLAVOR__POSTGRES, false, 180000, "", ""},
    {PROTOBUF_C_MESSAGE_INIT(&server_info__descriptor), FLAVOR__MYSQL, false, 80400, "", ""},
    {PROTOBUF_C_MESSAGE_INIT(&server_info__descriptor), FLAVOR__MYSQL, true, 101100, "", ""},
};
static const ServerInfo *const postgres = &servers[1];

static Scenario *scenario_of(const char *yaml, struct arena *arena)
{
    struct error err;
    Scenario *scenario = yaml_message_parse(arena, &scenario__descriptor, "scenario", yaml, NULL, &err);
    if (!scenario)
        fail_msg("%s", err.message);
    return scenario;
}

/* The scenario has one group of workers. */
static struct workload *workload_of(const char *yaml, const ServerInfo *server, uint64_t seed, struct arena *arena)
{
    Scenario *scenario = scenario_of(yaml, arena);
    struct error err;
    if (!workload_validate(scenario, &err))
        fail_msg("%s", err.message);
    const WorkerGroup *group = scenario->workers[0];
    const struct pool *pool = scenario->var_fuzz ? pool_preset(server->flavor, scenario->var_fuzz, arena) : NULL;
    struct workload_worker *workers = ARENA_ARRAY(arena, struct workload_worker, group->count);
    for (size_t i = 0; i < group->count; i++)
        workers[i] = (struct workload_worker){arena_printf(arena, "w%zu", i), group, pool, false};
    struct workload *workload = ARENA_NEW(arena, struct workload);
    *workload = (struct workload){seed, scenario, server, false, workers, group->count};
    return workload;
}

/* A line for each statement of the worker's next actions. Comparisons give their first query. */
static char *text_of(struct epoch *epoch, size_t worker, int actions, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < actions; i++) {
        g_autoptr(Arena) scratch = arena_new();
        struct script action = epoch_next_action(epoch, worker, scratch);
        for (size_t j = 0; j < action.n_operations; j++) {
            const Operation *operation = action.operations[j];
            const Statement *statement =
                operation->comparison ? operation->comparison->sides[0]->query : operation->statement;
            g_string_append_printf(text, "%s\n", statement ? statement->sql : "");
        }
    }
    return arena_strdup(arena, text->str);
}

static struct epoch *first_epoch(const struct workload *workload)
{
    g_autoptr(Arena) arena = arena_new();
    struct epoch *epoch = epoch_new(workload, 1);
    epoch_schema(epoch, arena);
    epoch_load(epoch, arena);
    return epoch;
}

static char *first_actions(const struct workload *workload, size_t worker, int actions, struct arena *arena)
{
    struct epoch *epoch = first_epoch(workload);
    char *text = text_of(epoch, worker, actions, arena);
    epoch_free(epoch);
    return text;
}

static void assert_same_lines(const char *a, const char *b)
{
    g_auto(GStrv) first = g_strsplit(a, "\n", 0);
    g_auto(GStrv) second = g_strsplit(b, "\n", 0);
    for (size_t i = 0; first[i] && second[i]; i++)
        assert_string_equal(first[i], second[i]);
    assert_int_equal(g_strv_length(first), g_strv_length(second));
}

static void a_plan_does_not_depend_on_the_other_workers(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++) {
        const char *yaml = "{var_fuzz: safe, workers: [{count: 3}]}";
        const struct workload *workload = workload_of(yaml, &servers[i], 5, *state);
        struct epoch *epoch = first_epoch(workload);
        const char *other = text_of(epoch, 0, 500, *state);
        epoch_verify(epoch, *state);
        const char *late = text_of(epoch, 1, 500, *state);
        epoch_free(epoch);
        assert_same_lines(late, first_actions(workload, 1, 500, *state));
        assert_string_not_equal(late, other);
        assert_string_not_equal(late, first_actions(workload_of(yaml, &servers[i], 6, *state), 1, 500, *state));
    }
}

static void a_case_holds_what_the_workers_sent(void **state)
{
    const struct workload *workload = workload_of("workers: [{count: 1}]", postgres, 2, *state);
    struct journal *journal = journal_new(workload);
    struct epoch *epoch = first_epoch(workload);
    WorkloadStep step = WORKLOAD_STEP__INIT;
    journal_begin_epoch(journal, 1);
    journal_set_weights(journal, &step);
    struct script sent = {0};
    for (int i = 0; i < 300; i++) {
        journal_next_action(journal, 0);
        struct script action = epoch_next_action(epoch, 0, *state);
        for (size_t j = 0; j < action.n_operations; j++) {
            ARENA_PUSH(*state, &sent, operations, action.operations[j]);
            journal_start(journal, 0, (int32_t)j, sent.n_operations);
        }
    }
    g_autofree char *path = NULL, *bytes = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    struct error err;
    size_t length = 0;
    assert_true(journal_write(journal, path, &err) && g_file_get_contents(path, &bytes, &length, NULL));
    g_remove(path);

    const Case *written = message_unpack(*state, &case__descriptor, bytes, length);
    assert_int_equal(written->n_operations, sent.n_operations);
    for (size_t i = 0; i < sent.n_operations; i++)
        if (sent.operations[i]->statement)
            assert_string_equal(written->operations[i]->statement->sql, sent.operations[i]->statement->sql);
    epoch_free(epoch);
    journal_free(journal);
}

static void assert_well_formed(const Statement *statement)
{
    assert_null(strpbrk(statement->sql, "\r\n"));
    size_t length = strlen(statement->sql);
    for (size_t i = 0; i < statement->n_parts; i++)
        assert_true(statement->parts[i]->start <= statement->parts[i]->end && statement->parts[i]->end <= length);
}

/* As the executor would, on a server that refuses nothing. */
static void follow(struct script script, const ServerInfo *server, struct owned *owned)
{
    struct transaction transaction;
    transaction_init(&transaction);
    for (size_t i = 0; i < script.n_operations; i++) {
        Operation *operation = script.operations[i];
        for (size_t j = 0; j < operation->n_needs; j++)
            if (!transaction_sees(&transaction, owned, operation->needs[j]))
                fail_msg("%s needs %s, which does not exist", operation->action, operation->needs[j]);
        if (operation->comparison)
            assert_null(transaction.begin);
        if (operation->statement) {
            assert_well_formed(operation->statement);
            transaction_note(&transaction, (struct member){operation, 0}, phrases_of(server), owned);
        }
    }
    assert_null(transaction.begin);
    assert_null(transaction.prepare);
    transaction_clear(&transaction);
}

static void what_a_statement_needs_was_made_before_it(void **state)
{
    const char *yaml =
        "workers: [{count: 2, actions: stress, weights: {ddl: 5000, maintenance: 1000, comparisons: 500}}]";
    for (uint32_t number = 1; number <= 40; number++) {
        const ServerInfo *server = &servers[number % G_N_ELEMENTS(servers)];
        g_autoptr(Arena) arena = arena_new();
        struct epoch *epoch = epoch_new(workload_of(yaml, server, 1, *state), number);
        struct owned *owned = owned_new();
        follow(epoch_schema(epoch, arena), server, owned);
        follow(epoch_load(epoch, arena), server, owned);
        for (size_t i = 0; i < 600; i++, arena_reset(arena))
            follow(epoch_next_action(epoch, i % 2, arena), server, owned);
        owned_free(owned);
        epoch_free(epoch);
    }
}

static void any_shape_gives_a_plan(void **state)
{
    static const char *const shapes[] = {"rows: 0", "rows: 1, tables: 1", "tables: {max: 2}, rows: {max: 2}",
                                         "tables: 100, transaction_size: {max: 50}", "rows: 1000000"};
    for (uint32_t number = 1; number <= 40; number++) {
        const ServerInfo *server = &servers[number % G_N_ELEMENTS(servers)];
        g_autoptr(Arena) arena = arena_new();
        const char *yaml = arena_printf(arena, "{workers: [{count: 1}], shape: {%s}, actions: {mine: '%s'}}",
                                        shapes[number % G_N_ELEMENTS(shapes)], "SELECT {int_column} FROM {table}");
        struct epoch *epoch = epoch_new(workload_of(yaml, server, 2, *state), number);
        struct owned *owned = owned_new();
        follow(epoch_schema(epoch, arena), server, owned);
        follow(epoch_load(epoch, arena), server, owned);
        for (size_t i = 0; i < 1000; i++, arena_reset(arena))
            follow(epoch_next_action(epoch, 0, arena), server, owned);
        owned_free(owned);
        epoch_free(epoch);
    }
}

static void zero_is_not_the_default(void **state)
{
    const char *yaml = "{workers: [{count: 1, actions: none, weights: {transaction: 1, user: 1000}}],"
                       " shape: {commit_percent: 0}, actions: {off: {sql: SELECT 'off', weight: 0}}}";
    const char *text = first_actions(workload_of(yaml, postgres, 1, *state), 0, 30, *state);
    assert_non_null(strstr(text, "\nROLLBACK\n"));
    assert_null(strstr(text, "\nCOMMIT\n"));
    assert_null(strstr(text, "'off'"));
}

static size_t count_of(const char *text, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

static void many_workers_keep_within_the_limit_of_indexes(void **state)
{
    const char *yaml = "{shape: {tables: {min: 1}, focus: [indexes]},"
                       " workers: [{count: 128, actions: none, weights: {create_index: 1}}]}";
    struct epoch *epoch = first_epoch(workload_of(yaml, &servers[2], 1, *state));
    size_t indexes = 0;
    for (size_t worker = 0; worker < 128; worker++)
        indexes += count_of(text_of(epoch, worker, 5, *state), "INDEX ");
    epoch_free(epoch);
    assert_in_range(indexes, 1, 50);
}

static void a_hundredth_of_stress_is_ddl_or_maintenance(void **state)
{
    static const char *const words[] = {"ALTER", "ANALYZE",  "CHECK",   "CHECKPOINT", "CLUSTER",  "CREATE", "DROP",
                                        "FLUSH", "OPTIMIZE", "REINDEX", "RENAME",     "TRUNCATE", "VACUUM", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++) {
        const struct workload *workload = workload_of("workers: [{count: 4, actions: stress}]", &servers[i], 1, *state);
        size_t statements = 0, ddl = 0;
        for (uint32_t number = 1; number <= 30; number++) {
            g_autoptr(Arena) arena = arena_new();
            struct epoch *epoch = epoch_new(workload, number);
            for (size_t j = 0; j < 2000; j++, arena_reset(arena)) {
                struct script action = epoch_next_action(epoch, j % 4, arena);
                statements += action.n_operations;
                for (size_t k = 0; k < action.n_operations; k++)
                    ddl += sql_begins_with(action.operations[k]->statement->sql, words);
            }
            epoch_free(epoch);
        }
        assert_true(100 * ddl > statements);
    }
}

static void toggles_need_a_pool(void **state)
{
    const char *workers = "workers: [{count: 1, actions: toggles}]\n";
    assert_string_equal(first_actions(workload_of(workers, postgres, 1, *state), 0, 20, *state), "");
    const char *yaml = arena_printf(*state, "%svar_fuzz: safe\nvariables: {weights: {session: 0}}", workers);
    const char *text = first_actions(workload_of(yaml, postgres, 1, *state), 0, 40, *state);
    assert_true(count_of(text, "ALTER SYSTEM") > 5);
    assert_null(strstr(text, "\nSET "));
}

static struct workload *with_action(const char *action, struct arena *arena)
{
    const char *format = "workers: [{count: 2, actions: none, weights: {mine: 1}}]\n"
                         "shape: {tables: {min: 1}}\nactions: [{name: mine, %s}]";
    return workload_of(arena_printf(arena, format, action), postgres, 1, arena);
}

static void placeholders_are_filled_and_other_braces_stay(void **state)
{
    const char *action = "sql: [\"SELECT '{TABLE}', {worker}, '{a}', '{1,2}', '~0' FROM {table} WHERE id = {id}\"]";
    const char *text = first_actions(with_action(action, *state), 1, 1, *state);
    assert_true(g_regex_match_simple("^SELECT 't0', 1, '\\{a}', '\\{1,2}', '~0' FROM t0 WHERE id = \\d+$", text, 0, 0));

    struct error err;
    assert_false(workload_validate(scenario_of("actions: [{name: a, sql: ['SELECT {colum}']}]", *state), &err));
    assert_non_null(strstr(err.message, "did you mean \"column\""));
}

static void a_turn_in_order_takes_a_whole_transaction(void **state)
{
    const char *action = "in_order: true, sql: [SELECT 1, begin, savepoint a, rollback to a, commit work, SELECT 2]";
    struct epoch *epoch = first_epoch(with_action(action, *state));
    assert_string_equal(text_of(epoch, 0, 1, *state), "SELECT 1\n");
    struct script turn = epoch_next_action(epoch, 0, *state);
    const Control controls[] = {CONTROL__BEGIN, CONTROL__SAVEPOINT, CONTROL__ROLLBACK_TO, CONTROL__COMMIT};
    assert_int_equal(turn.n_operations, G_N_ELEMENTS(controls));
    for (size_t i = 0; i < G_N_ELEMENTS(controls); i++)
        assert_int_equal(turn.operations[i]->control, controls[i]);
    assert_string_equal(turn.operations[2]->label, "a");
    assert_string_equal(text_of(epoch, 0, 2, *state), "SELECT 2\nSELECT 1\n");
    epoch_free(epoch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_plan_does_not_depend_on_the_other_workers),
        ARENA_TEST(a_case_holds_what_the_workers_sent),
        ARENA_TEST(what_a_statement_needs_was_made_before_it),
        ARENA_TEST(any_shape_gives_a_plan),
        ARENA_TEST(zero_is_not_the_default),
        ARENA_TEST(many_workers_keep_within_the_limit_of_indexes),
        ARENA_TEST(a_hundredth_of_stress_is_ddl_or_maintenance),
        ARENA_TEST(toggles_need_a_pool),
        ARENA_TEST(placeholders_are_filled_and_other_braces_stay),
        ARENA_TEST(a_turn_in_order_takes_a_whole_transaction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
