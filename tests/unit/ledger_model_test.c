#include "unit.h"

#include <inttypes.h>
#include <string.h>

#include "agent/check/ledger_model.h"
#include "common/random.h"
#include "common/yaml_message.h"

static enum applied apply(struct arena *arena, struct model *model, const char *yaml)
{
    struct error err = {0};
    const Effect *effect = yaml_message_parse(arena, &effect__descriptor, "effect", yaml, NULL, &err);
    assert_string_equal(err.message, "");
    return model_apply(model, effect);
}

static const char *rows_of(struct arena *arena, const struct model *model, const char *columns)
{
    struct row_collector rows = {.arena = arena};
    g_auto(GStrv) names = g_strsplit(columns, " ", 0);
    Audit audit = {.columns = names, .n_columns = g_strv_length(names)};
    assert_true(model_has_columns(model, names, audit.n_columns, true));
    model_rows(model, &audit, row_collect, &rows);
    const char *text = "";
    for (size_t i = 0; i < rows.set.n_rows; i++)
        text = arena_printf(arena, "%s%s ", text, rows.set.rows[i].text);
    return text;
}

static struct model *two_rows(struct arena *arena)
{
    struct model *model = model_new();
    apply(arena, model, "{kind: create_table, cells: [{column: a, number: 7}, {column: b, 'null': true}]}");
    apply(arena, model,
          "{kind: insert_rows, keys: {first: 1, last: 3, step: 2},"
          " cells: [{column: b, number: 10, plus_key: true, repeats: 2}]}");
    return model;
}

static void rows_keep_their_values_across_ddl(void **state)
{
    g_autoptr(Model) model = two_rows(*state);
    assert_string_equal(rows_of(*state, model, "a b"), "1|7|11,11, 3|7|13,13, ");
    apply(*state, model, "{kind: add_columns, cells: [{column: c, number: 5}]}");
    apply(*state, model, "{kind: set_defaults, cells: [{column: c, number: 6}]}");
    apply(*state, model, "{kind: drop_columns, cells: [{column: a}]}");
    apply(*state, model, "{kind: rename_column, cells: [{column: b}, {column: a}]}");
    apply(*state, model, "{kind: insert_rows, keys: {first: 0, last: 1, step: 1}}");
    assert_string_equal(rows_of(*state, model, "a c"), "0|NULL|6 1|11,11,|5 3|13,13,|5 ");
    assert_string_equal(model_columns(model, *state), "k, a, c");
    assert_int_equal(apply(*state, model, "kind: drop_table"), CHANGED);
    assert_int_equal(apply(*state, model, "kind: drop_table"), UNCHANGED);
    assert_int_equal(apply(*state, model, "kind: delete_rows"), REFUSED);
}

static void an_effect_that_does_not_fit_is_refused_and_changes_nothing(void **state)
{
    static const char *const misfits[] = {
        "kind: create_table",
        "kind: insert_rows",
        "{kind: insert_rows, keys: {first: 0, last: 5, step: 0}}",
        "{kind: insert_rows, keys: {first: -1, last: 5, step: 1}}",
        "{kind: insert_rows, keys: {first: 0, last: 131072, step: 1}}",
        "{kind: update_rows, cells: [{column: a}, {column: z}]}",
        "{kind: update_rows, cells: [{column: a, repeats: 65537}]}",
        "{kind: add_columns, cells: [{column: a}]}",
        "{kind: add_columns, cells: [{column: c}, {column: c}]}",
        "{kind: drop_columns, cells: [{column: a}, {column: a}]}",
        "{kind: rename_column, cells: [{column: a}, {column: b}]}",
        "{kind: rename_column, cells: [{column: a}]}",
        "{kind: move_rows, keys: {first: 1, last: 3, step: 1}, shift: -2}",
        "{kind: move_rows, keys: {first: 1, last: 3, step: 1}, shift: 131070}",
        "{kind: rewrite, cells: [{column: z}]}",
    };
    g_autoptr(Model) model = two_rows(*state);
    g_autoptr(Model) outline = model_outline(model);
    for (size_t i = 0; i < G_N_ELEMENTS(misfits); i++)
        if (apply(*state, model, misfits[i]) != REFUSED || apply(*state, outline, misfits[i]) != REFUSED)
            fail_msg("%s", misfits[i]);
    assert_string_equal(rows_of(*state, model, "a b"), "1|7|11,11, 3|7|13,13, ");
}

enum { SPAN = 12, ABSENT = 0, FALLBACK = 7 };

static void apply_plainly(int64_t values[2 * SPAN], const Effect *effect)
{
    for (int64_t key = effect->keys->first; key <= effect->keys->last; key += effect->keys->step) {
        bool there = values[key] != ABSENT;
        Effect__Kind writes = there ? EFFECT__KIND__UPDATE_ROWS : EFFECT__KIND__INSERT_ROWS;
        if (effect->kind == EFFECT__KIND__MOVE_ROWS && there)
            values[key + effect->shift] = values[key];
        if (effect->kind == EFFECT__KIND__MOVE_ROWS || effect->kind == EFFECT__KIND__DELETE_ROWS)
            values[key] = ABSENT;
        else if (effect->kind == writes || effect->kind == EFFECT__KIND__UPSERT_ROWS)
            values[key] = effect->n_cells ? effect->cells[0]->number + key : there ? values[key] : FALLBACK;
    }
}

static void random_writes_agree_with_a_plain_array_and_leave_copies_alone(void **state)
{
    static const Effect__Kind kinds[] = {EFFECT__KIND__INSERT_ROWS, EFFECT__KIND__UPSERT_ROWS,
                                         EFFECT__KIND__UPDATE_ROWS, EFFECT__KIND__DELETE_ROWS, EFFECT__KIND__MOVE_ROWS};
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct rng rng = rng_stream(seed, "ledger");
        int64_t values[2 * SPAN] = {0};
        const char *before = "";
        g_autoptr(Model) model = model_new();
        apply(*state, model, "{kind: create_table, cells: [{column: a, number: 7}]}");
        for (int step = 0; step < 40; step++) {
            KeyRange keys = {.first = rng_below(&rng, SPAN)};
            keys.last = rng_between(&rng, keys.first, SPAN - 1);
            keys.step = rng_between(&rng, 1, 3);
            Cell cell = {.column = "a", .number = rng_between(&rng, 1, 3), .plus_key = true};
            Effect effect = {.kind = RNG_PICK(&rng, kinds), .keys = &keys, .cells = &(Cell *){&cell}, .shift = SPAN};
            effect.n_cells = rng_percent(&rng, 80);

            g_autoptr(Model) copy = model_copy(model);
            enum applied applied = model_apply(model, &effect);
            apply_plainly(values, &effect);
            const char *after = "";
            for (int key = 0; key < 2 * SPAN; key++)
                if (values[key] != ABSENT)
                    after = arena_printf(*state, "%s%d|%" PRId64 " ", after, key, values[key]);
            assert_string_equal(rows_of(*state, model, "a"), after);
            assert_string_equal(rows_of(*state, copy, "a"), before);
            assert_int_equal(applied, g_str_equal(before, after) ? UNCHANGED : CHANGED);
            before = after;
        }
    }
}

static struct row_set set_of(struct arena *arena, const char *const *cells, size_t count)
{
    struct row_set set = {0};
    for (size_t i = 0; i < count; i++)
        row_set_add(&set, &(struct db_row){1, &cells[i], &(size_t){cells[i] ? strlen(cells[i]) : 0}, NULL}, arena);
    return set;
}

static void evidence_counts_duplicates_and_tells_null_from_its_name(void **state)
{
    struct row_set one = set_of(*state, (const char *[]){"10", "9", "9", "9", NULL, "a\nb"}, 6);
    struct row_set other = set_of(*state, (const char *[]){"9", "NULL"}, 2);
    assert_string_equal(row_set_lacking(&one, &other, *state), "6 rows, 5 of them only here\n9\n9\n10\nNULL\na b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(rows_keep_their_values_across_ddl),
        ARENA_TEST(an_effect_that_does_not_fit_is_refused_and_changes_nothing),
        ARENA_TEST(random_writes_agree_with_a_plain_array_and_leave_copies_alone),
        ARENA_TEST(evidence_counts_duplicates_and_tells_null_from_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
