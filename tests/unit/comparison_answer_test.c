#include "unit.h"

#include <string.h>

#include "agent/check/comparison_answer.h"
#include "common/random.h"

static void add(struct query_answer *answer, enum db_kind kind, const char *first, const char *second)
{
    const char *cells[] = {first, second};
    size_t lengths[] = {first ? strlen(first) : 0, second ? strlen(second) : 0};
    query_answer_add_row(answer, &(struct db_row){2, cells, lengths, (enum db_kind[]){kind, DB_TEXT}});
}

static bool rows_equal(enum db_kind kind_a, const char *a1, const char *a2, enum db_kind kind_b, const char *b1,
                       const char *b2)
{
    struct query_answer a;
    struct query_answer b;
    query_answer_init(&a, false);
    query_answer_init(&b, false);
    add(&a, kind_a, a1, a2);
    add(&b, kind_b, b1, b2);
    bool equal = query_answers_equal(&a, &b);
    query_answer_clear(&a);
    query_answer_clear(&b);
    return equal;
}

static bool same(enum db_kind kind, const char *a, const char *b)
{
    return rows_equal(kind, a, "", kind, b, "");
}

static void values_count_and_not_their_spelling(void **state)
{
    (void)state;
    assert_true(same(DB_NUMBER, "1.0", "1.00"));
    assert_true(same(DB_NUMBER, "100", "100.000"));
    assert_true(same(DB_NUMBER, "-0.00", "0"));
    assert_true(same(DB_NUMBER, "00042", "42"));
    assert_true(same(DB_FLOAT, "-0", "0"));
    assert_true(same(DB_FLOAT, "0.1", "0.10000000149011612"));
    assert_true(same(DB_JSON, "{\"a\": [1.50, -0.0]}", "{\"a\": [1.5, 0]}"));
    assert_true(same(DB_NUMBER_ARRAY, "{1.0,NULL,-Infinity}", "{1.00,NULL,-Infinity}"));
    assert_true(rows_equal(DB_FLOAT, "1.234567e6", "", DB_NUMBER, "1234567.0", ""));
}

static void different_values_differ(void **state)
{
    (void)state;
    assert_false(same(DB_NUMBER, "10", "1"));
    assert_false(same(DB_NUMBER, "-1", "1"));
    assert_false(same(DB_NUMBER, "0.01", "0.1"));
    assert_false(same(DB_NUMBER, "9007199254740993", "9007199254740992"));
    assert_false(same(DB_FLOAT, "1.5e+100", "1.5e+10"));
    assert_false(same(DB_FLOAT, "NaN", "Infinity"));
    assert_false(same(DB_TEXT, "1.0", "1.00"));
    assert_false(same(DB_JSON, "[\"\\\" 1.0\"]", "[\"\\\" 1.00\"]"));
    assert_false(same(DB_TEXT, NULL, ""));
    assert_false(same(DB_TEXT, NULL, "NULL"));
    assert_false(rows_equal(DB_TEXT, "ab", "c", DB_TEXT, "a", "bc"));
}

static void order_counts_only_when_it_is_total(void **state)
{
    struct rng rng = rng_stream(1, "order");
    for (int round = 0; round < 200; round++) {
        bool ordered = round % 2;
        size_t count = 2 + rng_below(&rng, 20);
        size_t shift = 1 + rng_below(&rng, count - 1);
        struct query_answer a;
        struct query_answer b;
        query_answer_init(&a, ordered);
        query_answer_init(&b, ordered);
        for (size_t i = 0; i < count; i++) {
            add(&a, DB_NUMBER, arena_printf(*state, "%zu", i), "x");
            add(&b, DB_NUMBER, arena_printf(*state, "%zu", (i + shift) % count), "x");
        }
        assert_int_equal(query_answers_equal(&a, &b), !ordered);
        query_answer_clear(&a);
        query_answer_clear(&b);
    }
}

static void evidence_shows_the_rows_that_differ(void **state)
{
    struct query_answer a;
    struct query_answer b;
    query_answer_init(&a, false);
    query_answer_init(&b, false);
    query_answer_keep_rows(&a);
    query_answer_keep_rows(&b);
    for (int i = 0; i < 3; i++) {
        add(&a, DB_NUMBER, "1", NULL);
        add(&b, DB_NUMBER, i ? "2" : "1.0", NULL);
    }
    assert_false(query_answers_equal(&a, &b));
    assert_string_equal(query_answer_describe(&b, *state), "3 rows\n1.0 | NULL\n2 | NULL\n2 | NULL");
    assert_string_equal(query_answer_surplus(&a, &b, *state), "1 | NULL (2 times)");
    assert_null(query_answer_surplus(&a, &a, *state));
    query_answer_clear(&a);
    query_answer_clear(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(values_count_and_not_their_spelling),
        ARENA_TEST(different_values_differ),
        ARENA_TEST(order_counts_only_when_it_is_total),
        ARENA_TEST(evidence_shows_the_rows_that_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
