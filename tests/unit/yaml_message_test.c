#include "unit.h"

#include <string.h>

#include "common/duration.h"
#include "common/message.h"
#include "common/random.h"
#include "common/suggest.h"
#include "common/yaml_message.h"
#include "proto/scenario.pb-c.h"

static const char clean[] = "name: mine\n"
                            "var_fuzz: safe\n"
                            "nodes:\n"
                            "  primary: {}\n"
                            "  replica:\n"
                            "    replicates: primary\n"
                            "    synchronous: true\n"
                            "    config: {hot_standby_feedback: on, odd: 0100}\n"
                            "steps:\n"
                            "  - workload: 90s\n"
                            "  - check: all\n";

static Scenario *parse(struct arena *arena, const char *text, struct error *err)
{
    return yaml_message_parse(arena, &scenario__descriptor, "s.yaml", text, NULL, err);
}

static void assert_same_as_clean(struct arena *arena, const char *text)
{
    struct error err = {0};
    const Scenario *scenario = parse(arena, text, &err);
    assert_string_equal(err.message, "");
    ProtobufCBinaryData got = message_pack(arena, scenario), want = message_pack(arena, parse(arena, clean, &err));
    assert_int_equal(got.len, want.len);
    assert_memory_equal(got.data, want.data, want.len);
}

static void assert_refused(struct arena *arena, const char *text, const char *start)
{
    struct error err = {0};
    assert_null(parse(arena, text, &err));
    assert_null(strchr(err.message, '\n'));
    assert_string_equal(arena_strndup(arena, err.message, strlen(start)), start);
}

static void shorthands_fill_the_right_fields(void **state)
{
    struct error err;
    const Scenario *scenario = parse(*state, clean, &err);
    assert_int_equal(scenario->var_fuzz, TIER__SAFE);
    assert_string_equal(scenario->nodes[1]->name, "replica");
    assert_true(scenario->nodes[1]->synchronous);
    assert_string_equal(scenario->nodes[1]->config[0]->value, "on");
    assert_string_equal(scenario->nodes[1]->config[1]->value, "0100");
    assert_int_equal(scenario->steps[0]->workload->duration_ms, 90000);
    assert_string_equal(scenario->steps[1]->check[0], "all");
    assert_int_equal(parse(*state, "var_fuzz: false", &err)->var_fuzz, TIER__OFF);
    assert_string_equal(parse(*state, "steps: [sql: {expect: NULL}]", &err)->steps[0]->sql->expect[0], "NULL");
    assert_non_null(parse(*state, "steps: [restart]", &err)->steps[0]->restart);
}

static void other_spellings_mean_the_same(void **state)
{
    g_autoptr(GString) windows = g_string_new(clean);
    g_string_replace(windows, "\n", "  # note\r\n", 0);
    assert_same_as_clean(*state, g_string_prepend(windows, "\xef\xbb\xbf---\r\n")->str);
    assert_same_as_clean(*state, "Name: 'mine'\nVar-Fuzz: \"SAFE\"\n"
                                 "nodes:\n- primary\n- name: replica\n  replicates: primary\n  Synchronous: ON\n"
                                 "  config:\n  - hot_standby_feedback: 'on'\n  - {name: odd, value: '0100'}\n"
                                 "steps: [{workload: {duration: 1m 30s}}, {check: [all]}]\n---\n");
    assert_same_as_clean(*state,
                         "name: mine\nvar_fuzz: safe\nsteps: [workload: 1.5 minutes, check: all]\n"
                         "nodes:\n  &first primary:\n  replica:\n    <<: {synchronous: no, replicates: *first}\n"
                         "    synchronous: yes\n    config: {hot_standby_feedback: on, odd: 0100}\n");
}

static void errors_name_the_line_and_the_cause(void **state)
{
    assert_refused(*state, "name: a\nnodez: {}", "s.yaml:2: unknown key \"nodez\"; did you mean \"nodes\"?");
    assert_refused(*state, "steps:\n- check: all\n- restrat",
                   "s.yaml:3: unknown key \"restrat\"; did you mean \"restart\"?");
    assert_refused(*state, "var_fuzz: wild",
                   "s.yaml:1: unknown var_fuzz \"wild\"; use off, safe, semantics or disruptive");
    assert_refused(*state, "name: a\n\nname: b", "s.yaml:3: \"name\" is given twice");
    assert_refused(*state, "name: a\nNAME: b", "s.yaml:2: \"NAME\" is given twice");
    assert_refused(*state, "workers:\n- count: -1", "s.yaml:2: \"count\" takes a whole number, 0 or more, not \"-1\"");
    assert_refused(*state, "workers:\n- count: 4294967296", "s.yaml:2: \"count\" takes a whole number");
    assert_refused(*state, "workers:\n- count:", "s.yaml:2: \"count\" takes a whole number");
    assert_refused(*state, "steps:\n- workload: soon", "s.yaml:2: \"soon\" is not a time");
    assert_refused(*state, "name: [a]", "s.yaml:1: \"name\" takes a single value, not a list");
    assert_refused(*state, "name: a\n---\nname: b", "s.yaml:3: a second YAML document");
    assert_refused(*state, "name: a\ndescription: caf\xe9 x",
                   "s.yaml:2: invalid trailing UTF-8 octet; save the file as");
    assert_refused(*state, "name: \"a\\0b\"", "s.yaml:1: a value holds a NUL");
    assert_refused(*state, "SELECT 1;", "s.yaml:1: expected keys");
    assert_refused(*state, "steps: &s [steps: *s]", "s.yaml:1: no finished anchor &s");
    struct error err;
    assert_null(parse(*state, "nodes:\n\tprimary: {}", &err));
    assert_non_null(strstr(err.message, "indent with spaces"));
    assert_null(parse(*state, "name:\u00a0a\nvar_fuzz: safe", &err));
    assert_non_null(strstr(err.message, "no-break spaces"));
    assert_null(parse(*state, "```yaml\nname: a\n```", &err));
    assert_non_null(strstr(err.message, "remove the ```"));
}

static void limits_refuse_bombs(void **state)
{
    g_autofree char *brackets = g_strnfill(1000000, '[');
    assert_refused(*state, brackets, "s.yaml:1: nested more than 64 deep");
    g_autoptr(GString) wide = g_string_new("a0: &a0 [x, x]\n"), deep = g_string_new("a0: &a0 [x]\n");
    for (int i = 1; i < 100; i++) {
        g_string_append_printf(wide, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
        g_string_append_printf(deep, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    }
    assert_refused(*state, wide->str, "s.yaml:18: more than 1000000 values");
    assert_refused(*state, deep->str, "s.yaml:64: nested more than 64 deep");
    g_autofree char *megabyte = g_strnfill(1 << 20, 'x');
    g_string_printf(wide, "a: &a %s\nb: &b [*a, *a, *a, *a]\nc: [*b, *b, *b, *b, *b]", megabyte);
    assert_refused(*state, wide->str, "s.yaml:3: aliases expand to more than 16 MB");
    struct error err;
    assert_null(yaml_message_load(*state, &scenario__descriptor, "/dev/zero", NULL, &err));
    assert_string_equal(err.message, "/dev/zero: larger than the limit of 16 MB");
}

static void later_errors_find_their_line(void **state)
{
    g_autoptr(Origins) origins = origins_new();
    struct error err;
    const Scenario *scenario = yaml_message_parse(*state, &scenario__descriptor, "s.yaml", clean, origins, &err);
    suggest_refuse(&err, "node", scenario->nodes[1]->replicates, (const char *[]){"primery"}, 1);
    origins_locate(origins, "elsewhere", &err);
    assert_string_equal(err.message, "s.yaml:6: unknown node \"primary\"; did you mean \"primery\"?");
    error_about(&err, scenario->steps[1], "bad step");
    origins_locate(origins, "elsewhere", &err);
    assert_string_equal(err.message, "s.yaml:11: bad step");
    error_set(&err, "bad");
    origins_locate(origins, "elsewhere", &err);
    assert_string_equal(err.message, "elsewhere: bad");
}

static void damaged_files_are_read_or_refused_with_a_line(void **state)
{
    static const char marks[] = "{}[]:,-&*!#'\"\n\t <~0x";
    struct rng rng = rng_stream(1, "damage");
    for (int i = 0; i < 3000; i++, arena_reset(*state)) {
        char *text = arena_strdup(*state, clean);
        for (int j = 0; j < 3; j++)
            text[rng_below(&rng, strlen(clean))] = marks[rng_below(&rng, strlen(marks))];
        struct error err = {0};
        const Scenario *scenario = parse(*state, text, &err);
        if (scenario)
            assert_non_null(message_copy(*state, scenario));
        else
            assert_true(g_regex_match_simple("^s\\.yaml:\\d+: [^\\n]+\\z", err.message, G_REGEX_RAW, 0));
    }
}

static void times_are_read_and_written(void **state)
{
    (void)state;
    static const struct {
        const char *typed;
        uint64_t ms;
        const char *shown;
    } good[] = {{"30", 30000, "30s"},        {"250ms", 250, "250ms"}, {"1.5S", 1500, "1.5s"}, {"10 min", 600000, "10m"},
                {"1h30m", 5400000, "1h30m"}, {"2d", 172800000, "2d"}, {"0", 0, "0s"}};
    struct error err;
    uint64_t ms;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(duration_parse(good[i].typed, &ms, &err));
        assert_int_equal(ms, good[i].ms);
        assert_string_equal(duration_format(ms).text, good[i].shown);
    }
    static const char *const bad[] = {"", "s", "-1", "1h30", "1,5s", "1.2.3s", "1e9", "10 10", "nan", "400d", "5x"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(duration_parse(bad[i], &ms, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(shorthands_fill_the_right_fields),   ARENA_TEST(other_spellings_mean_the_same),
        ARENA_TEST(errors_name_the_line_and_the_cause), ARENA_TEST(limits_refuse_bombs),
        ARENA_TEST(later_errors_find_their_line),       ARENA_TEST(damaged_files_are_read_or_refused_with_a_line),
        cmocka_unit_test(times_are_read_and_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
