#include "unit.h"

#include "cli/sql_split.h"

/* `want` is the statements joined by "|", or the error. */
static void assert_split(struct arena *arena, Flavor flavor, const char *text, const char *want)
{
    struct sql_statements statements = {0};
    struct error err;
    bool ok = sql_split(text, flavor, &statements, arena, &err);
    ARENA_PUSH(arena, &statements, items, NULL);
    g_autofree char *joined = g_strjoinv("|", statements.items);
    assert_string_equal(ok ? joined : err.message, want);
}

static void semicolons_in_quotes_and_comments_end_nothing(void **state)
{
    assert_split(*state, FLAVOR__ANY_FLAVOR, "-- a; b\n# c;\nSELECT 'x;''--',\n  \"a;\" /* ; /* ; */ */ ;;\nSELECT 2",
                 "SELECT 'x;''--', \"a;\"|SELECT 2");
    assert_split(*state, FLAVOR__POSTGRES, "SELECT '\\', E'\\';', $1, a$b$, 1 # 2; DO $f$ a;\n$$ $f$",
                 "SELECT '\\', E'\\';', $1, a$b$, 1 # 2|DO $f$ a;\n$$ $f$");
    assert_split(*state, FLAVOR__MYSQL, "SELECT /*+ BKA(t) */ 'a\\';', `;`, 1--1 # x;\n; /*!80000 DO 1 */;",
                 "SELECT /*+ BKA(t) */ 'a\\';', `;`, 1--1|/*!80000 DO 1 */");
    assert_split(*state, FLAVOR__POSTGRES, "SELECT\u00a0'a\u00a0b',\u00a0$$;$$,\u00a0à", "SELECT 'a\u00a0b', $$;$$, à");
}

static void routine_bodies_stay_whole(void **state)
{
    assert_split(*state, FLAVOR__MYSQL, "DELIMITER $$\nCREATE PROCEDURE p() BEGIN DO 1; END$$\ndelimiter ;\nCALL p();",
                 "CREATE PROCEDURE p() BEGIN DO 1; END|CALL p()");
    assert_split(*state, FLAVOR__ANY_FLAVOR,
                 "CREATE PROCEDURE p() BEGIN IF a THEN b; END IF; CASE WHEN c THEN d; END CASE; END; BEGIN; END",
                 "CREATE PROCEDURE p() BEGIN IF a THEN b; END IF; CASE WHEN c THEN d; END CASE; END|BEGIN|END");
    assert_split(*state, FLAVOR__POSTGRES, "CREATE TABLE event (begin int); CREATE RULE r AS DO (a; b); x",
                 "CREATE TABLE event (begin int)|CREATE RULE r AS DO (a; b)|x");
}

static void what_cannot_be_split_is_refused(void **state)
{
    assert_split(*state, FLAVOR__POSTGRES, "SELECT 1;\nSELECT 'a;\n", "2: a quote is never closed");
    assert_split(*state, FLAVOR__POSTGRES, "SELECT 1;\nSELECT (1;\nSELECT 2;",
                 "2: a bracket or a BEGIN is never closed");
    assert_split(*state, FLAVOR__POSTGRES, "\n\\set x 1\n", "2: a client's backslash command is not SQL; take it out");
    assert_split(*state, FLAVOR__POSTGRES, "/* x", "1: a comment is never closed");
}

static void with_no_flavor_a_hash_keeps_both_meanings_or_is_refused(void **state)
{
    static const char *const kept[] = {"DELETE FROM t # old\nWHERE id < 5", "SELECT 1 # 2", "SELECT 1\n#old\n+ 2"};
    static const char *const split[] = {"DELETE FROM t # old\nWHERE id < 5", "SELECT 1 # 2", "SELECT 1 #old\n+ 2"};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        assert_split(*state, FLAVOR__ANY_FLAVOR, kept[i], split[i]);
    assert_split(*state, FLAVOR__ANY_FLAVOR, "DO 1; # it's; one\nDO 2 # 3;\n", "DO 1|DO 2 # 3");
    assert_split(*state, FLAVOR__ANY_FLAVOR, "SELECT j #>> '{a}';\nSELECT\n2", "SELECT j #>> '{a}'|SELECT 2");

    static const char *const refused[] = {"DELETE FROM t # old;\nWHERE id < 5", "DO 1 # it's\n+ 2",
                                          "DO 1 # it's\n+ 2 # it's", "DO 1 # /*\n+ 2 # */"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        struct error err;
        assert_false(sql_split(refused[i], FLAVOR__ANY_FLAVOR, &(struct sql_statements){0}, *state, &err));
        assert_true(g_str_has_prefix(err.message, "1: # starts a comment in MySQL"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(semicolons_in_quotes_and_comments_end_nothing),
        ARENA_TEST(with_no_flavor_a_hash_keeps_both_meanings_or_is_refused),
        ARENA_TEST(routine_bodies_stay_whole),
        ARENA_TEST(what_cannot_be_split_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
