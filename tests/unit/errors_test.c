#include "unit.h"

#include <string.h>

#include "agent/check/errors.h"

static const struct error_rule *rule_for(Flavor flavor, const char *code, const char *function, const char *message,
                                         const char *sql)
{
    return error_rule_for(flavor, &(struct db_result){.code = code, .function = function, .message = message}, sql);
}

static enum error_class postgres(const char *code, const char *function)
{
    return rule_for(FLAVOR__POSTGRES, code, function, "", "SELECT 1")->class;
}

static enum error_class mysql(const char *code, const char *message, const char *sql)
{
    return rule_for(FLAVOR__MYSQL, code, "", message, sql)->class;
}

static void postgres_goes_by_code_and_source(void **state)
{
    (void)state;
    assert_int_equal(postgres("40P01", ""), ERROR_CONFLICT);
    assert_int_equal(postgres("22003", ""), ERROR_ORDINARY);
    assert_int_equal(postgres("42P01", ""), ERROR_ORDINARY);
    assert_int_equal(postgres("42601", ""), ERROR_INVALID);
    assert_int_equal(postgres("53000", ""), ERROR_UNEXPECTED);
    assert_int_equal(postgres("53100", ""), ERROR_HOST);
    assert_int_equal(postgres("0A000", "populate_joinrel_with_paths"), ERROR_UNEXPECTED);
    assert_int_equal(postgres("0A000", "RevalidateCachedQuery"), ERROR_ORDINARY);
    assert_int_equal(postgres("55000", "heap_update"), ERROR_INTERNAL);
    assert_int_equal(postgres("55000", "DefineIndex"), ERROR_ORDINARY);
    const char *misfit = "datum attribute \"c\" at position 3 does not match deforming descriptor's atttypid";
    assert_int_equal(rule_for(FLAVOR__POSTGRES, "42804", "", misfit, "")->class, ERROR_INTERNAL);
    assert_int_equal(postgres("XX000", ""), ERROR_INTERNAL);
    assert_int_equal(postgres("XX002", ""), ERROR_CORRUPTION);
    assert_int_equal(postgres("", ""), ERROR_ORDINARY);
}

static void mysql_goes_by_whole_numbers(void **state)
{
    (void)state;
    assert_int_equal(mysql("1062", "", "INSERT INTO t SELECT 1"), ERROR_ORDINARY);
    assert_int_equal(mysql("1062", "", "(select 1) UNION (SELECT 2)"), ERROR_UNEXPECTED);
    assert_int_equal(mysql("1030", "Got error 28 - 'No space left on device'", ""), ERROR_HOST);
    assert_int_equal(mysql("1037", "Could not create a join buffer. Please check", ""), ERROR_ORDINARY);
    assert_int_equal(mysql("1037", "Out of memory; restart server", ""), ERROR_HOST);
    assert_int_equal(mysql("1030", "Got error 128 - ''", ""), ERROR_INTERNAL);
    assert_int_equal(mysql("3", "", ""), ERROR_HOST);
    assert_int_equal(mysql("3819", "", ""), ERROR_ORDINARY);
}

static void every_rule_has_a_reason_and_can_match(void **state)
{
    const struct error_rule *tables[] = {
        [FLAVOR__POSTGRES] = postgres_error_rules, [FLAVOR__MYSQL] = mysql_error_rules};
    for (Flavor flavor = FLAVOR__POSTGRES; flavor <= FLAVOR__MYSQL; flavor++) {
        for (const struct error_rule *rule = tables[flavor]; rule->code; rule++) {
            assert_true(strlen(rule->reason) > 3);
            const char *code = g_strdelimit(arena_strdup(*state, rule->code), "*", 'Z');
            assert_ptr_equal(rule, rule_for(flavor, code, rule->function ? rule->function : "",
                                            rule->cause ? rule->cause : "", rule->in_query ? "SELECT 1" : "DO 1"));
        }
    }
}

static void a_star_allows_no_internal_error(void **state)
{
    (void)state;
    Operation operation = OPERATION__INIT;
    operation.allowed_errors = (char *[]){"*", "xx002"};
    operation.n_allowed_errors = 2;
    assert_true(error_allowed(&operation, rule_for(FLAVOR__POSTGRES, "0A000", "", "", ""), "0A000"));
    assert_false(error_allowed(&operation, rule_for(FLAVOR__POSTGRES, "XX000", "", "", ""), "XX000"));
    assert_true(error_allowed(&operation, rule_for(FLAVOR__POSTGRES, "XX002", "", "", ""), "XX002"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(postgres_goes_by_code_and_source),
        ARENA_TEST(mysql_goes_by_whole_numbers),
        ARENA_TEST(every_rule_has_a_reason_and_can_match),
        ARENA_TEST(a_star_allows_no_internal_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
