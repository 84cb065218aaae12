/* The whole shrinker, against a model of a server that has a planted bug. */
#include "unit.h"

#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/judge.h"
#include "agent/reduce/names.h"
#include "agent/reduce/passes.h"
#include "agent/reduce/repro.h"
#include "agent/reduce/timing.h"
#include "common/message.h"
#include "common/random.h"

enum { TABLES = 4, ACTIONS = 400, BUDGET_MS = 600000 };

/* The bug shows at "SELECT boom" after a row "poison" in t0, with `knob` set and `flag` toggled. */
struct model {
    struct player player;
    struct rng rng;
    unsigned percent;  /* how often it then shows */
    bool needs_helper; /* without a row "helper", it shows a tenth as often */
    bool remembers;    /* a server that is used again seems to have the row "poison" */
    bool needs_fresh;  /* it never shows on a server that is used again */
    bool needs_two;    /* the row must come from another connection, whose transaction is still open */
    const char *check;
    unsigned plays, plays_with_steps;
    bool has_bitten;
};

struct world {
    bool table, poison, helper, knob, flag;
    const char *open; /* the worker whose open transaction holds the poison */
};

static bool apply(const Operation *operation, struct world *world)
{
    const char *sql = operation->statement ? operation->statement->sql : "";
    world->table |= g_str_has_prefix(sql, "CREATE TABLE t0");
    if (text_has_word(sql, "t0") && !world->table)
        return false;
    world->poison |= text_has_word(sql, "poison");
    world->helper |= text_has_word(sql, "helper");
    world->flag |= operation->toggle && g_str_equal(operation->toggle->setting->name, "flag");
    if (text_has_word(sql, "poison") && !operation->opens_action)
        world->open = operation->worker;
    if (operation->control == CONTROL__COMMIT && g_strcmp0(world->open, operation->worker) == 0)
        world->open = NULL;
    return true;
}

static Finding *error_of(const char *check, const char *message, uint64_t sequence, struct arena *arena)
{
    Finding *finding = MESSAGE_NEW(arena, finding);
    finding->kind = FINDING_KIND__INTERNAL_ERROR;
    finding->check = (char *)check;
    finding->node = "primary";
    finding->message = (char *)message;
    finding->sequence = sequence;
    return finding;
}

static bool bites(struct model *model, const struct world *world, const Operation *operation)
{
    bool raced = world->open && !g_str_equal(world->open, operation->worker);
    unsigned percent = model->needs_helper && !world->helper ? model->percent / 10 : model->percent;
    return world->poison && world->knob && world->flag && (raced || !model->needs_two) &&
           rng_percent(&model->rng, percent);
}

static Take *play(struct player *player, const Case *draft, struct terms terms, struct arena *arena)
{
    struct model *model = (struct model *)player;
    model->plays++;
    model->plays_with_steps += draft_has_steps(draft);
    struct world world = {.poison = model->remembers && !terms.fresh,
                          .knob = settings_get(draft_startup_settings(draft, NULL, arena), "knob") != NULL};
    Take *take = MESSAGE_NEW(arena, take);
    take->fresh = terms.fresh || (model->needs_fresh && !model->has_bitten);
    world.knob &= take->fresh || !model->needs_fresh;
    for (size_t i = 0; i < draft->n_operations; i++) {
        const Operation *operation = draft->operations[i];
        Operation *outcome = MESSAGE_NEW(arena, operation);
        ARENA_PUSH(arena, take, operations, outcome);
        outcome->started = 1000000 + i;
        bool valid = apply(operation, &world);
        outcome->result = valid ? "ok" : "42P01";
        if (!operation->statement || !text_has_word(operation->statement->sql, "boom"))
            continue;
        /* With no table, a correct server gives the very same error. */
        bool same = valid ? bites(model, &world, operation) : g_str_equal(model->check, "unexpected-error");
        model->has_bitten |= same;
        ARENA_PUSH(arena, take, findings,
                   error_of(model->check, same ? "planted" : "another", outcome->started, arena));
    }
    return take;
}

static Operation *add(Case *recorded, const char *worker, const char *action, bool opens, const char *sql,
                      struct arena *arena)
{
    Operation blank = OPERATION__INIT;
    Operation *operation = operation_beside(&blank, sql, CONTROL__NO_CONTROL, arena);
    operation->worker = (char *)worker;
    operation->node = "primary";
    operation->action = (char *)action;
    operation->opens_action = opens;
    operation->started = 2 * recorded->n_operations + 1;
    operation->ended = operation->started + 1;
    ARENA_PUSH(arena, recorded, operations, operation);
    return operation;
}

/* `head` and a list of 12 words, of which one is `word`. */
static Operation *add_list(Case *recorded, const char *worker, bool opens, const char *head, const char *word,
                           struct rng *rng, struct arena *arena)
{
    Operation *operation = add(recorded, worker, "work", opens, head, arena);
    Statement *statement = operation->statement;
    for (uint32_t i = 0, place = rng_below(rng, 12); i < 12; i++) {
        Part *part = MESSAGE_NEW(arena, part);
        part->id = i + 1;
        part->separator = ", ";
        part->feature = i == place ? (char *)word : "filler";
        part->start = (uint32_t)strlen(statement->sql) + (i ? 2 : 1);
        statement->sql = arena_printf(arena, "%s%s%s", statement->sql, i ? ", " : " ", part->feature);
        part->end = (uint32_t)strlen(statement->sql);
        ARENA_PUSH(arena, statement, parts, part);
    }
    return operation;
}

static void add_toggle(Case *recorded, const char *worker, const char *name, struct arena *arena)
{
    Operation *operation = add(recorded, worker, "toggle", true, arena_printf(arena, "SET %s = 1", name), arena);
    operation->toggle = MESSAGE_NEW(arena, toggle);
    operation->toggle->setting = setting_new(arena, name, "1");
}

static void add_noise(Case *recorded, struct rng *rng, struct arena *arena)
{
    const char *worker = arena_printf(arena, "w%u", rng_below(rng, 4));
    const char *write = arena_printf(arena, "INSERT INTO t%u", rng_below(rng, TABLES));
    if (rng_percent(rng, 20)) {
        add_toggle(recorded, worker, arena_printf(arena, "other%u", rng_below(rng, 50)), arena);
    } else if (rng_percent(rng, 30)) {
        add(recorded, worker, "work", true, "BEGIN", arena)->control = CONTROL__BEGIN;
        add(recorded, worker, "work", false, write, arena);
        add(recorded, worker, "work", false, "COMMIT", arena)->control = CONTROL__COMMIT;
    } else {
        add(recorded, worker, "work", true, rng_percent(rng, 50) ? write : "SELECT FROM t0, t1", arena);
    }
}

static Case *head_of(struct arena *arena)
{
    Case *recorded = MESSAGE_NEW(arena, case);
    recorded->server = MESSAGE_NEW(arena, server_info);
    recorded->server->flavor = FLAVOR__POSTGRES;
    recorded->spec = MESSAGE_NEW(arena, trial_spec);
    recorded->spec->scenario = MESSAGE_NEW(arena, scenario);
    for (int i = 0; i < 2; i++) {
        NodeSpec *node = MESSAGE_NEW(arena, node_spec);
        NodeSettings *roll = MESSAGE_NEW(arena, node_settings);
        roll->node = node->name = i ? "replica" : "primary";
        node->replicates = i ? "primary" : "";
        for (int j = 0; j < 60; j++)
            ARENA_PUSH(arena, roll, startup, setting_new(arena, !i && j == 41 ? "knob" : "rolled", "on"));
        ARENA_PUSH(arena, recorded->spec->scenario, nodes, node);
        ARENA_PUSH(arena, recorded, rolls, roll);
    }
    return recorded;
}

static Case *case_of(const struct model *model, uint64_t seed, struct arena *arena)
{
    struct rng rng = rng_stream(seed, "case");
    Case *recorded = head_of(arena);
    for (unsigned i = 0; i < TABLES; i++) {
        Operation *create = add(recorded, "main", "schema", i == 0, arena_printf(arena, "CREATE TABLE t%u", i), arena);
        ARENA_PUSH(arena, create, makes, arena_printf(arena, "t%u", i));
    }
    uint32_t poison = rng_below(&rng, ACTIONS), flag = rng_below(&rng, ACTIONS), helper = rng_below(&rng, ACTIONS);
    for (uint32_t i = 0; i < ACTIONS; i++) {
        add_noise(recorded, &rng, arena);
        if (i == poison && !model->needs_two)
            add_list(recorded, "w1", true, "INSERT INTO t0", "poison", &rng, arena);
        if (i == helper)
            add_list(recorded, "w3", true, "INSERT INTO t0", "helper", &rng, arena);
        if (i == flag)
            add_toggle(recorded, "w2", "flag", arena);
    }
    /* A lone statement, which merely overlapped the fault. */
    if (model->needs_two)
        add_list(recorded, "w1", true, "INSERT INTO t0", "poison", &rng, arena)->ended += 10;
    Operation *fault = add_list(recorded, "w2", true, "SELECT FROM t0 WHERE", "boom", &rng, arena);
    recorded->finding = error_of(model->check, "planted", fault->started, arena);
    add_noise(recorded, &rng, arena);
    return recorded;
}

static void count_saves(const struct search *search G_GNUC_UNUSED, void *saves)
{
    ++*(unsigned *)saves;
}

static Reduction *reduce(struct model *model, uint64_t seed, struct arena *arena)
{
    model->player.play = play;
    model->rng = rng_stream(seed, "luck");
    model->check = model->check ? model->check : "errors";
    struct search search;
    unsigned saves = 0;
    search_init(&search, case_of(model, seed, arena), &model->player, BUDGET_MS);
    shrink(&search, count_saves, &saves);
    assert_int_equal(saves > 0, search.confirmed != NULL);
    Reduction *reduction = search.confirmed ? message_copy(arena, repro_describe(search.confirmed, arena)) : NULL;
    search_clear(&search);
    return reduction;
}

static void any_occurrence_reduces_to_the_same_few_lines(void **state)
{
    for (uint64_t seed = 1; seed <= 25; seed++) {
        struct model model = {.percent = 100};
        Reduction *reduction = reduce(&model, seed, *state);
        assert_true(reduction->stock_client);
        assert_int_equal(reduction->statements, 4);
        assert_non_null(strstr(reduction->repro, "\nINSERT INTO t0 poison;\n"));
        assert_true(g_str_has_suffix(reduction->repro, "\nSELECT FROM t0 WHERE boom; -- shows the fault\n"));
        assert_non_null(strstr(reduction->repro, "-- Start the server with:\n--   knob = 'on'\n"));
        const Finding *finding = reduction->finding;
        assert_string_equal(finding->message, "planted");
        assert_int_equal(finding->n_culprits, 2);
        assert_string_equal(finding->culprits[0]->name, "flag");
        assert_string_equal(finding->culprits[1]->name, "knob");
        assert_int_equal(finding->n_features, 1);
        assert_in_range(model.plays, 1, 150);
        arena_reset(*state);
    }
}

static void a_failure_that_shows_sometimes_shrinks_and_stays_as_likely(void **state)
{
    unsigned small = 0, likely = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        Reduction *reduction = reduce(&(struct model){.percent = 70, .needs_helper = true}, seed, *state);
        small += reduction && reduction->statements <= 8;
        likely += reduction && strstr(reduction->repro, "helper");
        arena_reset(*state);
    }
    assert_in_range(small, 90, 100);
    assert_in_range(likely, 90, 100);
}

static void what_shows_only_on_a_used_server_is_not_believed(void **state)
{
    Reduction *reduction = reduce(&(struct model){.percent = 100, .remembers = true}, 1, *state);
    assert_int_equal(reduction->statements, 4);
    assert_non_null(strstr(reduction->repro, "poison"));
}

static void what_shows_only_on_a_fresh_server_still_shrinks(void **state)
{
    assert_int_equal(reduce(&(struct model){.percent = 100, .needs_fresh = true}, 1, *state)->statements, 4);
}

static void a_race_becomes_a_transaction_that_is_held_open(void **state)
{
    Reduction *reduction = reduce(&(struct model){.percent = 100, .needs_two = true}, 1, *state);
    assert_false(reduction->stock_client);
    assert_true(g_str_has_suffix(reduction->repro, "BEGIN; -- w1\nINSERT INTO t0 poison; -- w1\n"
                                                   "SELECT FROM t0 WHERE boom; -- w2: shows the fault\n"
                                                   "COMMIT; -- w1\n"));
}

static const char *script_of(const Case *draft, struct arena *arena)
{
    const char *text = "";
    for (size_t i = 0; i < draft->n_operations; i++)
        text = arena_printf(arena, "%s%s %s%s;", text, draft->operations[i]->worker,
                            draft->operations[i]->statement->sql, i == draft_fault(draft) ? "!" : "");
    return text;
}

static void commits_are_held_but_not_past_a_check(void **state)
{
    Case *recorded = head_of(*state);
    add(recorded, "a", "work", true, "UPDATE 1", *state)->ended = 4;
    add(recorded, "b", "work", true, "UPDATE 2", *state);
    add(recorded, "a", "work", true, "VACUUM", *state);
    recorded->finding = error_of("", "", add(recorded, "main", "verify", true, "SELECT", *state)->started, *state);
    assert_string_equal(script_of(timing_apply(recorded, TIMING_HELD, *state), *state),
                        "a BEGIN;a UPDATE 1;b UPDATE 2;a COMMIT;a VACUUM;main SELECT!;");
    assert_string_equal(script_of(timing_apply(recorded, TIMING_LINGERING, *state), *state),
                        "a BEGIN;a UPDATE 1;b BEGIN;b UPDATE 2;a COMMIT;a VACUUM;b COMMIT;main SELECT!;");
}

static void a_statement_belongs_to_the_first_table_that_its_action_names(void **state)
{
    Case *recorded = head_of(*state);
    const char *made[][2] = {{"CREATE TABLE t0", "t0"}, {"CREATE TABLE t1", "t1"}, {"CREATE INDEX i ON t1", "i"}};
    for (size_t i = 0; i < G_N_ELEMENTS(made); i++) {
        Operation *operation = add(recorded, "a", "schema", true, made[i][0], *state);
        ARENA_PUSH(*state, operation, makes, (char *)made[i][1]);
    }
    add(recorded, "a", "work", true, "SET @n = 1", *state);
    add(recorded, "a", "work", false, "INSERT INTO t1 SELECT @n FROM t0", *state);
    add(recorded, "a", "work", true, "CHECKPOINT", *state);
    const size_t tables[] = {0, 1, 1, 1, 1, 6};
    assert_memory_equal(names_tables(recorded, *state), tables, sizeof tables);
}

static void an_error_that_invalid_sql_gets_keeps_its_statement_valid(void **state)
{
    Reduction *reduction = reduce(&(struct model){.percent = 100, .check = "unexpected-error"}, 1, *state);
    assert_int_equal(reduction->statements, 4);
    assert_non_null(strstr(reduction->repro, "CREATE TABLE t0;"));
    assert_non_null(strstr(reduction->repro, "filler"));
}

static void a_count_of_broken_rows_keeps_its_tables_definition(void **state)
{
    Case *recorded = case_of(&(struct model){.check = "generated_columns"}, 1, *state);
    size_t fault = draft_fault(recorded);
    recorded->operations[fault]->counts_faults = true;
    const bool *protected = judge_protected(recorded, *state);
    assert_true(protected[0] && !protected[1] && protected[fault]);
}

static void a_crash_in_recovery_is_not_put_down_to_what_the_kill_cut_off(void **state)
{
    struct model model = {.player.play = play, .check = "process"};
    Case *recorded = case_of(&model, 1, *state);
    recorded->finding->kind = FINDING_KIND__CRASH;
    recorded->operations[draft_fault(recorded)]->result = "unknown";
    recorded->finding->sequence = 0;
    Operation *start = add(recorded, "", "", true, "", *state);
    start->statement = NULL;
    start->step = MESSAGE_NEW(*state, step);
    struct search search;
    search_init(&search, recorded, &model.player, BUDGET_MS);
    assert_false(guess_first_draft(&search));
    assert_int_equal(model.plays, model.plays_with_steps);
    search_clear(&search);
}

static void a_failure_that_never_shows_is_given_up(void **state)
{
    struct model model = {.percent = 0};
    assert_null(reduce(&model, 1, *state));
    assert_in_range(model.plays, 8, 40);
}

static void a_wrong_result_must_come_from_the_same_operation(void **state)
{
    struct model model = {.player.play = play, .percent = 100, .check = "errors"};
    model.rng = rng_stream(1, "luck");
    Case *recorded = case_of(&model, 1, *state);
    Take *take = play(&model.player, recorded, (struct terms){0}, *state);
    recorded->finding->kind = take->findings[0]->kind = FINDING_KIND__WRONG_RESULT;
    assert_non_null(judge_take(recorded, take));
    take->findings[0]->excuse = "a setting";
    assert_null(judge_take(recorded, take));
    take->findings[0]->excuse = "";
    take->findings[0]->sequence--;
    assert_null(judge_take(recorded, take));
}

static void a_servers_words_stay_comments(void **state)
{
    Case *recorded = head_of(*state);
    recorded->finding = error_of("errors", "one\rDROP TABLE a;\nDROP TABLE b;", 0, *state);
    recorded->rolls[0]->startup[0]->value = "x\nDROP TABLE c;";
    g_auto(GStrv) lines = g_strsplit_set(repro_describe(recorded, *state)->repro, "\r\n", -1);
    for (char **line = lines; *line; line++)
        assert_true(!**line || g_str_has_prefix(*line, "-- "));
}

static void a_mysql_script_gives_its_tables_the_trials_collation(void **state)
{
    Case *recorded = head_of(*state);
    recorded->server->flavor = FLAVOR__MYSQL;
    recorded->finding = error_of("errors", "planted", 0, *state);
    assert_non_null(strstr(repro_describe(recorded, *state)->repro, "\nALTER DATABASE COLLATE utf8mb4_0900_bin;\n"));
}

static void the_mysql_client_splits_a_script_where_its_statements_end(void **state)
{
    Case *recorded = head_of(*state);
    recorded->server->flavor = FLAVOR__MYSQL;
    recorded->finding = error_of("errors", "planted", 0, *state);
    char *setup[] = {"create procedure p() begin do 1; end", "SET @p = 1; PREPARE s FROM 'DO ?'", "DO 1 # one"};
    recorded->spec->scenario->setup = setup;
    recorded->spec->scenario->n_setup = G_N_ELEMENTS(setup);
    assert_non_null(strstr(repro_describe(recorded, *state)->repro,
                           "DELIMITER $$\ncreate procedure p() begin do 1; end$$\nDELIMITER ;\n"
                           "SET @p = 1; PREPARE s FROM 'DO ?';\nDO 1 # one\n;\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(any_occurrence_reduces_to_the_same_few_lines),
        ARENA_TEST(a_failure_that_shows_sometimes_shrinks_and_stays_as_likely),
        ARENA_TEST(what_shows_only_on_a_used_server_is_not_believed),
        ARENA_TEST(what_shows_only_on_a_fresh_server_still_shrinks),
        ARENA_TEST(a_race_becomes_a_transaction_that_is_held_open),
        ARENA_TEST(commits_are_held_but_not_past_a_check),
        ARENA_TEST(a_statement_belongs_to_the_first_table_that_its_action_names),
        ARENA_TEST(an_error_that_invalid_sql_gets_keeps_its_statement_valid),
        ARENA_TEST(a_count_of_broken_rows_keeps_its_tables_definition),
        ARENA_TEST(a_crash_in_recovery_is_not_put_down_to_what_the_kill_cut_off),
        ARENA_TEST(a_failure_that_never_shows_is_given_up),
        ARENA_TEST(a_wrong_result_must_come_from_the_same_operation),
        ARENA_TEST(the_mysql_client_splits_a_script_where_its_statements_end),
        ARENA_TEST(a_servers_words_stay_comments),
        ARENA_TEST(a_mysql_script_gives_its_tables_the_trials_collation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
