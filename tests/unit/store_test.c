#include "unit.h"

#include <string.h>

#include "common/files.h"
#include "common/yaml_message.h"
#include "coordinator/store.h"
#include "coordinator/triage/summary.h"
#include "coordinator/triage/triage.h"

static void a_newer_format_is_refused(void **state)
{
    struct error err;
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    const char *dir = arena_printf(*state, "%s/a b?c#d%%20", root);
    assert_null(store_open(dir, STORE_READ, &err));
    struct store *store = store_open(dir, STORE_CREATE, &err);
    STORE_RUN(store, "PRAGMA user_version = 99");
    store_close(store);
    assert_null(store_open(dir, STORE_READ, &err));
    assert_non_null(strstr(err.message, "format 99"));
    assert_true(tree_remove(root, &err));
}

static void a_folder_has_one_coordinator_and_any_readers(G_GNUC_UNUSED void **state)
{
    struct error err;
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    struct store *first = store_open(dir, STORE_CREATE, &err), *second = store_open(dir, STORE_READ, &err);
    assert_true(store_claim(first, &err));
    assert_true(store_claimed(dir));
    assert_false(store_claim(second, &err));

    store_begin(first);
    STORE_RUN(first, "INSERT INTO drained VALUES ('a')");
    assert_int_equal(STORE_RUN(second, "SELECT count(*) FROM drained"), 0);
    assert_true(store_commit(first, &err));
    assert_int_equal(STORE_RUN(second, "SELECT count(*) FROM drained"), 1);
    store_close(first);
    assert_false(store_claimed(dir));
    store_close(second);
    assert_true(tree_remove(dir, &err));
}

static void one_error_undoes_the_whole_transaction(G_GNUC_UNUSED void **state)
{
    struct error err;
    g_autoptr(Store) store = store_open(NULL, STORE_CREATE, &err);
    store_begin(store);
    for (int i = 0; i < 2; i++)
        STORE_RUN(store, "INSERT INTO drained VALUES (?)", SQL_TEXT("twice"));
    STORE_RUN(store, "INSERT INTO drained VALUES ('after')");
    assert_false(store_commit(store, &err));
    assert_non_null(strstr(err.message, "UNIQUE"));
    assert_int_equal(STORE_RUN(store, "SELECT count(*) + 1 FROM drained"), 1);
}

static void a_folder_with_a_strangers_report_is_not_taken_over(void **state)
{
    struct error err;
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    const char *report = arena_printf(*state, "%s/report.json", dir);
    assert_true(file_write(arena_printf(*state, "%s/notes.txt", dir), "mine", -1, 0644, &err));
    assert_true(file_write(report, "mine", -1, 0644, &err));
    assert_null(store_open(dir, STORE_CREATE, &err));
    assert_non_null(strstr(err.message, "\"report.json\""));
    assert_null(store_open(dir, STORE_CREATE, &err));

    assert_true(tree_remove(report, &err));
    for (int run = 0; run < 2; run++) {
        g_autoptr(Store) store = store_open(dir, STORE_CREATE, &err);
        assert_non_null(store);
        assert_true(file_write(report, "Squall's", -1, 0644, &err));
    }
    assert_true(tree_remove(dir, &err));
}

static void huge_results_make_no_huge_row(void **state)
{
    enum { NAME_BYTES = 5 << 20, RESULTS = 15 };
    g_autoptr(Store) store = store_open(NULL, STORE_CREATE, &(struct error){0});
    g_autoptr(Triage) triage = triage_open(store, "/nonexistent");
    TrialResult *result = yaml_message_parse(
        *state, &trial_result__descriptor, "result",
        "{place: {sweep: 1}, outcome: {verdict: pass}, stats: {actions: [{total: 1}]}}", NULL, &(struct error){0});
    char *name = memset(arena_alloc(*state, NAME_BYTES + 1), 'x', NAME_BYTES);
    store_begin(store);
    for (int i = 0; i < RESULTS; i++) {
        name[0] = (char)('a' + i);
        result->stats->actions[0]->worker = name;
        result->outcome->reason = i == 0 ? name : "";
        triage_add_result(triage, result);
    }
    assert_true(store_commit(store, &(struct error){0}));
    assert_in_range(STORE_RUN(store, "SELECT max(length(json)) FROM results"), 1, 1000);
    assert_in_range(STORE_RUN(store, "SELECT length(summary) FROM summaries"), 1, 1000);
    assert_int_equal(summary_load(store, 1, *state)->verdicts[VERDICT__PASS], RESULTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_folder_with_a_strangers_report_is_not_taken_over),
        ARENA_TEST(a_newer_format_is_refused),
        ARENA_TEST(huge_results_make_no_huge_row),
        cmocka_unit_test(a_folder_has_one_coordinator_and_any_readers),
        cmocka_unit_test(one_error_undoes_the_whole_transaction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
