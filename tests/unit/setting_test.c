#include "unit.h"

#include <string.h>

#include "agent/vars/readback.h"
#include "agent/vars/setting.h"
#include "agent/vars/value.h"

static const char *awkward_text(struct rng *rng, struct arena *arena)
{
    static const char *const pieces[] = {"'", "\"", "\\", "#", " ", "\n", "\r", "\t", ";", "=", "n", "é", "--", "$$"};
    const char *text = "x";
    for (uint32_t i = rng_below(rng, 8); i > 0; i--)
        text = arena_printf(arena, rng_percent(rng, 50) ? "%1$s%2$s" : "%2$s%1$s", text, RNG_PICK(rng, pieces));
    return text;
}

/* Reads `name = QUOTED` by the rules that both servers document for their files. */
static char *read_config_value(const char *line, char quote, struct arena *arena)
{
    assert_null(strpbrk(line, "\r\n"));
    const char *in = strchr(line, quote) + 1;
    char *value = arena_alloc(arena, strlen(line));
    for (char *out = value; *in != quote || (quote == '\'' && in[1] == quote); in++) {
        assert_true(*in);
        bool escaped = *in == '\\';
        in += escaped || *in == quote;
        *out++ = (char)(escaped && *in == 'n' ? '\n' : escaped && *in == 'r' ? '\r' : *in);
    }
    assert_string_equal(in + 1, "");
    return value;
}

static void any_text_survives_a_config_line(void **state)
{
    struct rng rng = rng_stream(1, "test");
    for (int round = 0; round < 2000; round++) {
        Setting *setting = setting_new(*state, "a", awkward_text(&rng, *state));
        assert_string_equal(read_config_value(setting_config_line(FLAVOR__POSTGRES, setting, *state), '\'', *state),
                            setting->value);
        assert_string_equal(read_config_value(setting_config_line(FLAVOR__MYSQL, setting, *state), '"', *state),
                            setting->value);
        assert_null(strpbrk(setting_session_sql(FLAVOR__POSTGRES, setting, *state), "\r\n"));
        assert_null(strpbrk(setting_session_sql(FLAVOR__MYSQL, setting, *state), "\r\n"));
    }
}

static void sql_quotes_come_off_once(void **state)
{
    struct rng rng = rng_stream(2, "test");
    for (int round = 0; round < 2000; round++) {
        const char *text = awkward_text(&rng, *state);
        g_autoptr(GString) doubled = g_string_new(text);
        g_string_replace(doubled, "'", "''", 0);
        assert_string_equal(value_plain(arena_printf(*state, "'%s'", doubled->str), *state), text);
    }
    static const char *const unquoted[] = {"", "'", "it's", "'a', 'b'", "'a''"};
    for (size_t i = 0; i < G_N_ELEMENTS(unquoted); i++)
        assert_string_equal(value_plain(unquoted[i], *state), unquoted[i]);
}

static void each_mechanism_has_its_statements(void **state)
{
    static const struct {
        Flavor flavor;
        Mechanism mechanism;
        const char *name, *value, *sql, *then;
    } cases[] = {
        {FLAVOR__POSTGRES, MECHANISM__SESSION, "work_mem", "64kB", "SET work_mem = '64kB'", NULL},
        {FLAVOR__POSTGRES, MECHANISM__SESSION, "work_mem", "DEFAULT", "SET work_mem = DEFAULT", NULL},
        {FLAVOR__POSTGRES, MECHANISM__SESSION, "search_path", "\"a,\"\"b\", c", "SET search_path = 'a,\"b', 'c'", NULL},
        {FLAVOR__POSTGRES, MECHANISM__RELOAD, "a", "it's", "ALTER SYSTEM SET a = 'it''s'", "SELECT pg_reload_conf()"},
        {FLAVOR__MYSQL, MECHANISM__SESSION, "sort-buffer-size", "32K", "SET SESSION sort_buffer_size = 32768", NULL},
        {FLAVOR__MYSQL, MECHANISM__GLOBAL, "a", "18446744073709551615", "SET GLOBAL a = 18446744073709551615", NULL},
        {FLAVOR__MYSQL, MECHANISM__GLOBAL, "a", "0x10", "SET GLOBAL a = '0x10'", NULL},
        {FLAVOR__MYSQL, MECHANISM__GLOBAL, "a", "true", "SET GLOBAL a = true", NULL},
        {FLAVOR__MYSQL, MECHANISM__SESSION, "optimizer_switch.mrr", "0", "SET SESSION optimizer_switch = 'mrr=off'",
         NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Toggle toggle = {.mechanism = cases[i].mechanism,
                         .setting = setting_new(*state, cases[i].name, cases[i].value)};
        struct toggle_sql sql = toggle_sql(cases[i].flavor, &toggle, *state);
        assert_string_equal(sql.statements[0], cases[i].sql);
        assert_int_equal(sql.count, cases[i].then ? 2 : 1);
        assert_int_equal(g_strcmp0(sql.statements[1], cases[i].then), 0);
    }
}

static void reading_back_allows_rounding_and_no_more(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *set, *read;
        double unit;
        Flavor flavor;
        bool matches;
    } cases[] = {
        {"4MB", "512", 8192, FLAVOR__POSTGRES, true},
        {"100kB", "13", 8192, FLAVOR__POSTGRES, true},
        {"4MB", "511", 8192, FLAVOR__POSTGRES, false},
        {"1min", "60", 1000, FLAVOR__POSTGRES, true},
        {"1e100", "1e+100", 1, FLAVOR__POSTGRES, true},
        {"on", "pglz", 1, FLAVOR__POSTGRES, true},
        {"off", "pglz", 1, FLAVOR__POSTGRES, false},
        {"on", "off", 1, FLAVOR__POSTGRES, false},
        {"1000", "896", 1, FLAVOR__POSTGRES, false},
        {"1000", "896", 1, FLAVOR__MYSQL, true},
        {"1000", "900", 1, FLAVOR__MYSQL, false},
        {"5", "4", 1, FLAVOR__MYSQL, false},
        {"256K", "524288", 1, FLAVOR__MYSQL, false},
        {"256K", "0", 1, FLAVOR__MYSQL, false},
        {"1", "ON", 1, FLAVOR__MYSQL, true},
        {"0", "ON", 1, FLAVOR__MYSQL, false},
        {"90", "90.000000", 1, FLAVOR__MYSQL, true},
        {"minimal", "FULL", 1, FLAVOR__MYSQL, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ProbedVariable variable = {.value = (char *)cases[i].read, .unit = cases[i].unit};
        if (readback_matches(cases[i].flavor, &variable, cases[i].set) != cases[i].matches)
            fail_msg("%s read back as %s", cases[i].set, cases[i].read);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(any_text_survives_a_config_line),
        ARENA_TEST(sql_quotes_come_off_once),
        ARENA_TEST(each_mechanism_has_its_statements),
        cmocka_unit_test(reading_back_allows_rounding_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
