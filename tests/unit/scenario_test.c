#include <string.h>
#include <unistd.h>

#include "agent/trial/trial.h"
#include "cli/scenario_reader.h"
#include "common/files.h"
#include "common/yaml_print.h"
#include "unit.h"

#define PAIR "nodes:\n  primary:\n  replica: {replicates: primary}\n"

static char *save(struct arena *arena, const char *text)
{
    struct error err;
    g_autofree char *path = NULL;
    close(g_file_open_tmp("XXXXXX.yaml", &path, NULL));
    assert_true(file_write(path, text, -1, 0600, &err));
    return arena_strdup(arena, path);
}

/* `text` is a built-in name, or has a colon. `overlay` may be NULL. */
static Scenario *read_valid(struct arena *arena, const char *text, const char *overlay, struct error *err)
{
    g_autoptr(Origins) origins = origins_new();
    struct scenarios read = {0};
    char *path = save(arena, text), *overlays[] = {save(arena, overlay ? overlay : ""), NULL};
    bool valid =
        scenarios_read(strchr(text, ':') ? path : text, overlay ? overlays : NULL, &read, origins, arena, err) &&
        scenario_validate(read.items[0], origins, err);
    unlink(path);
    unlink(overlays[0]);
    return valid ? read.items[0] : NULL;
}

static void assert_refused(struct arena *arena, const char *text, const char *overlay, const char *wanted)
{
    struct error err = {0};
    assert_null(read_valid(arena, text, overlay, &err));
    if (!strstr(err.message, wanted))
        fail_msg("\"%s\" lacks \"%s\"", err.message, wanted);
}

static void every_built_in_scenario_reads_back_as_printed(void **state)
{
    struct error err;
    for (const char **name = scenario_builtin_names(*state); *name; name++) {
        const Scenario *scenario = read_valid(*state, *name, NULL, &err);
        assert_non_null(scenario);
        assert_string_equal(scenario->name, *name);
        g_autofree char *printed = yaml_print(scenario);
        g_autofree char *again = yaml_print(read_valid(*state, printed, NULL, &err));
        assert_string_equal(printed, again);
    }
}

static void mistakes_in_nodes_and_steps_name_their_line(void **state)
{
    static const char *const cases[][2] = {
        {PAIR "steps:\n- restart: replcia", ":5: unknown node \"replcia\"; did you mean \"replica\"?"},
        {PAIR "steps:\n- check: ledgr", ":5: unknown check \"ledgr\"; did you mean \"ledger\"?"},
        {PAIR "steps:\n- kill: replica\n  start: replica", ":5: a step has one verb"},
        {PAIR "steps:\n- promote: primary", ":5: `promote` takes a replica"},
        {PAIR "steps:\n- restore: all", ":5: this step needs a full `backup`"},
        {PAIR "steps:\n- backup: base\n- restore: bsae", ":6: unknown backup \"bsae\""},
        {PAIR "steps:\n- workload:\n    duration: 1\n    during: [check: all]", ":7: `check` cannot run during"},
        {PAIR "steps:\n- exec: /bin/sh", ":5: `exec` takes the name of a program"},
        {PAIR "steps:\n- kill: {signal: STOP}", ":5: `kill` sends KILL"},
        {PAIR "steps:\n- kill: {process: checkpointr}",
         ":5: unknown process \"checkpointr\"; did you mean \"checkpointer\"?"},
        {PAIR "steps:\n- wait_log: '('", ":5: "},
        {PAIR "steps:\n- {repeat: 4000000000, steps: [reroll: primary]}", "at most 1000000 re-rolls"},
        {PAIR "  other:\nsteps: [restart]", ":4: primary and other are both primaries"},
        {PAIR "  a: {replicates: b}\n  b: {replicates: a}\nsteps: [restart]", ":4: a replicates in a circle"},
        {"nodes:\n  primary:\n    files: {../out: x}\nsteps: [restart]", ":3: the file \"../out\" would lie outside"},
        {"nodes:\n  a/b:\nsteps: [restart]", ":2: the name of a node"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(*state, cases[i][0], NULL, cases[i][1]);
}

static void an_overlay_replaces_by_name_and_appends_the_rest(void **state)
{
    struct error err;
    const char *overlay = "name: other\nconfig: {B: 3, c: 4}\nsetup: SELECT 2; SELECT 3\n"
                          "nodes:\n  replica: {config: {d: 5}}\n  leaf: {config: {e: 6}}\n"
                          "  extra: {replicates: replica}\n";
    const Scenario *merged =
        read_valid(*state, "name: mine\nconfig: {a: 1, b: 2}\nsetup: SELECT 1\nsteps: [restart]\n" PAIR, overlay, &err);
    const Scenario *wanted = read_valid(*state,
                                        "name: mine\nconfig: {a: 1, b: 3, c: 4}\nsteps: [restart]\n"
                                        "setup: [SELECT 1, SELECT 2, SELECT 3]\nnodes:\n  primary:\n"
                                        "  replica: {replicates: primary, config: {d: 5}}\n"
                                        "  extra: {replicates: replica}\n",
                                        NULL, &err);
    g_autofree char *merged_text = yaml_print(merged), *wanted_text = yaml_print(wanted);
    assert_string_equal(merged_text, wanted_text);
    assert_refused(*state, "basic", "# nothing\n", "this overlay is empty");
    assert_refused(*state, "basic", "\nnodes: {primry: {}}", ":2: unknown node \"primry\"; did you mean \"primary\"?");
}

static void each_node_reroll_and_restore_takes_a_run_index(void **state)
{
    struct error err;
    const char *text = PAIR "steps: [backup: b, {repeat: 3, steps: [reroll: replica, restore: b]}]";
    assert_int_equal(trial_run_count(read_valid(*state, text, NULL, &err)), 2 + 3 * 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(every_built_in_scenario_reads_back_as_printed),
                                       ARENA_TEST(mistakes_in_nodes_and_steps_name_their_line),
                                       ARENA_TEST(an_overlay_replaces_by_name_and_appends_the_rest),
                                       ARENA_TEST(each_node_reroll_and_restore_takes_a_run_index)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
