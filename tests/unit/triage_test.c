/* Triage on a real store, seen through its reports. */
#include "unit.h"

#include <jansson.h>
#include <string.h>

#include "common/files.h"
#include "common/random.h"
#include "common/rules.h"
#include "common/yaml_message.h"
#include "coordinator/report/report.h"
#include "coordinator/store.h"
#include "coordinator/triage/triage.h"
#include "findings.h"

#define CRASH_A "{code: SIGSEGV, frames: [alpha, caller], bundle: b}"
#define CRASH_B "{code: SIGSEGV, frames: [beta, caller], bundle: b}"
#define WRONG(rest) "{kind: wrong-result, bundle: b, " rest "}"

struct farm {
    struct arena *arena;
    char *dir;
    struct store *store;
    struct triage *triage;
    ServerInfo server;
    TrialPlace place;
    json_t *json;
    struct error err;
};

static void start_sweep(struct farm *farm, const char *rules)
{
    farm->place.sweep = STORE_RUN(farm->store, "INSERT INTO sweeps (token, scenario, state, planned, created_ms)"
                                               " VALUES (random(), 'basic', 'done', 0, 0) RETURNING id");
    const Rules *parsed = yaml_message_parse(farm->arena, &rules__descriptor, "rules", rules, NULL, &farm->err);
    assert_string_equal(parsed ? "" : farm->err.message, "");
    assert_true(triage_add_sweep(farm->triage, farm->place.sweep, parsed, &farm->err));
}

static int open_farm(void **state)
{
    struct farm *farm = *state = g_new0(struct farm, 1);
    farm->arena = arena_new();
    farm->dir = g_dir_make_tmp("squall-triage-XXXXXX", NULL);
    farm->store = store_open(farm->dir, STORE_CREATE, &farm->err);
    farm->triage = triage_open(farm->store, farm->dir);
    server_info__init(&farm->server);
    farm->server.flavor = FLAVOR__POSTGRES;
    farm->server.version = 160002;
    trial_place__init(&farm->place);
    farm->place.server = &farm->server;
    store_begin(farm->store);
    start_sweep(farm, "");
    return 0;
}

static int close_farm(void **state)
{
    struct farm *farm = *state;
    bool ok = store_commit(farm->store, &farm->err) && tree_remove(farm->dir, &farm->err);
    triage_close(farm->triage);
    store_close(farm->store);
    json_decref(farm->json);
    arena_free(farm->arena);
    g_free(farm->dir);
    g_free(farm);
    return ok ? 0 : 1;
}

#define FARM_TEST(test) cmocka_unit_test_setup_teardown(test, open_farm, close_farm)

/* In a trial of its own. A bundle that is wanted arrives at once. */
static struct filed_finding find(struct farm *farm, const char *yaml)
{
    farm->place.seed = ++farm->place.trial;
    struct filed_finding filed = triage_add_finding(farm->triage, &farm->place, finding_from(farm->arena, yaml));
    if (filed.wants_bundle) {
        g_autofree char *folder = triage_bundle_folder(farm->triage, filed.id);
        assert_true(folder_make(folder, 0777, &farm->err));
        assert_true(file_write(arena_printf(farm->arena, "%s/case", folder), yaml, -1, 0644, &farm->err));
        triage_add_bundle(farm->triage, filed.id, "");
    }
    return filed;
}

static void reduce(struct farm *farm, struct filed_finding filed, const char *yaml)
{
    assert_true(triage_claim_reduction(farm->triage, filed.id));
    Reduction reduction = REDUCTION__INIT;
    reduction.finding = yaml ? finding_from(farm->arena, yaml) : NULL;
    triage_add_reduction(farm->triage, filed.id, &reduction);
}

static const char *ask(struct farm *farm, ReportRequest request)
{
    assert_string_equal(store_commit(farm->store, &farm->err) ? "" : farm->err.message, "");
    g_autofree char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    bool ok = report_write(farm->dir, &request, out, NULL, &farm->err);
    fclose(out);
    assert_string_equal(ok ? "" : farm->err.message, "");
    store_begin(farm->store);
    return arena_strdup(farm->arena, text);
}

static const char *report(struct farm *farm, ReportFormat format)
{
    ReportRequest request = REPORT_REQUEST__INIT;
    request.format = format;
    return ask(farm, request);
}

static json_t *report_part(struct farm *farm, const char *key)
{
    json_decref(farm->json);
    farm->json = json_loads(report(farm, REPORT_FORMAT__JSON), 0, NULL);
    assert_non_null(farm->json);
    return json_object_get(farm->json, key);
}

/* Each failure as "count state title;". */
static const char *listed(struct farm *farm)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_t *failures = report_part(farm, "failures");
    for (size_t i = 0; i < json_array_size(failures); i++) {
        int count, came_back;
        const char *standing, *title;
        json_unpack(json_array_get(failures, i), "{sisssssb}", "count", &count, "state", &standing, "title", &title,
                    "came_back", &came_back);
        g_string_append_printf(text, "%d %s %s;", count, came_back ? "back" : standing, title);
    }
    return arena_strdup(farm->arena, text->str);
}

static bool edit(struct farm *farm, TriageVerb verb, char *first, char *second, char *pattern)
{
    TriageRequest request = TRIAGE_REQUEST__INIT;
    request.verb = verb;
    request.failures = (char *[]){first, second};
    request.n_failures = second ? 2 : 1;
    request.pattern = pattern;
    g_autoptr(GString) answer = g_string_new(NULL);
    return triage_edit(farm->triage, &request, answer, &farm->err);
}

static const char *published(struct farm *farm, const char *id)
{
    return file_read(arena_printf(farm->arena, "%s/failures/%s/case", farm->dir, id), NULL, farm->arena, &farm->err);
}

static void a_failure_gets_a_few_bundles_and_one_reduction(void **state)
{
    struct farm *farm = *state;
    struct filed_finding filed[10];
    for (size_t i = 0; i < G_N_ELEMENTS(filed); i++) {
        filed[i] = find(farm, CRASH_A);
        assert_int_equal(filed[i].is_first, i == 0);
        assert_int_equal(filed[i].wants_bundle, i < 3);
    }
    find(farm, CRASH_B);
    assert_string_equal(listed(farm), "10 new SIGSEGV in alpha;1 new SIGSEGV in beta;");
    assert_string_equal(published(farm, filed[0].failure), CRASH_A);
    reduce(farm, filed[0], NULL);
    reduce(farm, filed[1], CRASH_A);
    assert_false(triage_claim_reduction(farm->triage, filed[2].id));
    triage_prune(farm->triage, 1);
    assert_null(published(farm, filed[0].failure));
}

static void a_reduced_wrong_result_takes_in_those_that_it_explains(void **state)
{
    struct farm *farm = *state;
    struct filed_finding first = find(farm, WRONG("check: fence, features: [lateral, coalesce, window, cte]"));
    struct filed_finding second = find(farm, WRONG("check: fence, features: [lateral, coalesce, union]"));
    struct filed_finding other = find(farm, WRONG("check: fence, features: [lateral, rollup]"));
    struct filed_finding alike = find(farm, WRONG("check: partition, features: [coalesce, lateral]"));
    reduce(farm, first, WRONG("check: fence, features: [lateral, coalesce, window]"));
    reduce(farm, second, WRONG("check: fence, features: [coalesce, lateral]"));
    assert_string_equal(listed(farm), "3 new Wrong result with coalesce, lateral (fence check);"
                                      "1 new Wrong result (fence check), not reduced;");
    assert_false(triage_claim_reduction(farm->triage, alike.id));
    assert_null(published(farm, alike.failure));
    reduce(farm, other, WRONG("check: fence, features: [rollup]"));
    struct filed_finding later = find(farm, WRONG("check: settings, features: [cte, lateral, coalesce]"));
    assert_string_equal(published(farm, later.failure), WRONG("check: fence, features: [lateral, coalesce, union]"));
    assert_int_equal(triage_new_failures(farm->triage, 1), 2);

    assert_true(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, later.failure, NULL, ""));
    assert_int_equal(triage_new_failures(farm->triage, 1), 3);
}

static void a_narrowed_wrong_result_is_a_cause_at_once(void **state)
{
    struct farm *farm = *state;
    struct filed_finding wide;
    for (int i = 0; i < 3; i++)
        wide = find(farm, WRONG("check: fence, narrowed: true, features: [lateral, rollup, windows]"));
    const char *core = WRONG("check: count, narrowed: true, features: [lateral, rollup]");
    struct filed_finding small = find(farm, core);
    assert_string_equal(listed(farm), "4 new Wrong result with lateral, rollup (count check);");
    assert_string_equal(published(farm, small.failure), core);
    assert_null(published(farm, wide.failure));
}

static void a_cause_takes_in_only_what_it_tells_of(void **state)
{
    struct farm *farm = *state;
    find(farm, WRONG("check: fence, narrowed: true, features: [joins]"));
    find(farm, WRONG("check: fence, narrowed: true, features: [joins, limit]"));
    find(farm, WRONG("check: fence, narrowed: true, features: [derived_tables, joins]"));
    find(farm, WRONG("check: count, narrowed: true, features: [joins, values_lists]"));
    find(farm, WRONG("check: settings, narrowed: true, features: [cte, joins], culprits: {merge: off}"));
    find(farm, WRONG("check: fence, narrowed: true, features: [joins], culprits: {mrr: on}"));
    assert_string_equal(listed(farm), "3 new Wrong result with derived_tables, joins (fence check);"
                                      "2 new Wrong result with joins (fence check);"
                                      "1 new Wrong result with joins under mrr (fence check);");
}

static void a_rare_form_does_not_take_in_a_frequent_one(void **state)
{
    struct farm *farm = *state;
    const char *rare = WRONG("check: fence, narrowed: true, features: [lateral]");
    find(farm, rare);
    for (int i = 0; i < 4; i++)
        find(farm, WRONG("check: fence, narrowed: true, features: [lateral, rollup]"));
    find(farm, WRONG("check: count, narrowed: true, features: [lateral, rollup, windows]"));
    assert_string_equal(listed(farm), "5 new Wrong result with lateral, rollup (fence check);"
                                      "1 new Wrong result with lateral (fence check);");
    find(farm, rare);
    assert_string_equal(listed(farm), "7 new Wrong result with lateral (fence check);");
}

static void a_failure_is_reduced_in_its_own_form(void **state)
{
    struct farm *farm = *state;
    const char *forms[] = {WRONG("narrowed: true, features: [lateral, rollup]"),
                           WRONG("narrowed: true, features: lateral")};
    struct filed_finding wide = find(farm, forms[0]);
    reduce(farm, wide, forms[0]);
    struct filed_finding other = find(farm, forms[0]), small = find(farm, forms[1]);
    struct finding_ids waiting = triage_unreduced(farm->triage, farm->arena);
    assert_int_equal(waiting.n_items, 2);
    assert_int_equal(waiting.items[0], small.id);
    reduce(farm, small, forms[1]);
    assert_false(triage_claim_reduction(farm->triage, other.id));
}

static void plain_queries_are_grouped_by_what_their_tables_need(void **state)
{
    struct farm *farm = *state;
    struct filed_finding count = find(farm, WRONG("check: count, narrowed: true"));
    struct filed_finding view = find(farm, WRONG("check: where, narrowed: true, features: views"));
    find(farm, WRONG("check: count, narrowed: true"));
    find(farm, WRONG("check: fence, narrowed: true, features: [lateral, views]"));
    reduce(farm, count, WRONG("check: count, features: partitions"));
    reduce(farm, view, WRONG("check: where, features: [partitions, views]"));
    assert_string_equal(listed(farm), "3 new Wrong result with partitions (count check);"
                                      "1 new Wrong result with lateral, views (fence check);");
}

static void findings_follow_a_reduction_that_a_smaller_one_takes_in(void **state)
{
    struct farm *farm = *state;
    const char *narrowed = WRONG("check: fence, narrowed: true, features: aggregates");
    struct filed_finding first = find(farm, narrowed), count = find(farm, WRONG("check: count, narrowed: true"));
    find(farm, narrowed);
    reduce(farm, first, WRONG("check: fence, features: [aggregates, partitions]"));
    reduce(farm, count, WRONG("check: count, features: partitions"));
    find(farm, narrowed);
    assert_string_equal(listed(farm), "4 new Wrong result with partitions (count check);");
}

static void narrowed_findings_follow_their_reduction(void **state)
{
    struct farm *farm = *state;
    const char *narrowed = WRONG("check: fence, narrowed: true, features: [cte, rollup]");
    struct filed_finding first = find(farm, narrowed), second = find(farm, narrowed);
    reduce(farm, first, WRONG("check: fence, features: [rollup], culprits: {big_tables: on}"));
    find(farm, narrowed);
    assert_string_equal(listed(farm), "3 new Wrong result with rollup under big_tables (fence check);");
    assert_false(triage_claim_reduction(farm->triage, second.id));
}

static void the_baseline_must_show_every_form_of_a_wrong_result(void **state)
{
    struct farm *farm = *state;
    const char *forms[] = {WRONG("narrowed: true, features: lateral"),
                           WRONG("narrowed: true, features: [lateral, rollup]")};
    for (uint32_t i = 0; i < 2; i++) {
        struct filed_finding filed = find(farm, forms[i]);
        assert_true(triage_claim_baseline(farm->triage, filed.id));
        triage_add_baseline(farm->triage, filed.id, "stock", &(Replay){.runs = 1, .shown = !i});
        assert_int_equal(triage_new_failures(farm->triage, 1), i);
    }
    assert_false(triage_claim_baseline(farm->triage, find(farm, forms[0]).id));
    assert_non_null(strstr(report(farm, REPORT_FORMAT__TEXT), "stock replayed it and did not show it in every form"));
}

static void what_follows_a_corruption_in_its_trial_is_filed_with_it(void **state)
{
    struct farm *farm = *state;
    const char *echo = "{kind: server-log, message: bad page, bundle: b}";
    struct filed_finding first = find(farm, "{kind: corruption, message: other values}");
    farm->place.trial--;
    assert_false(find(farm, echo).wants_bundle);
    farm->place.trial--;
    find(farm, CRASH_A);
    find(farm, echo);
    assert_string_equal(listed(farm), "2 new other values;1 new SIGSEGV in alpha;1 new bad page;");
    assert_true(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, first.failure, NULL, ""));
    assert_string_equal(listed(farm), "1 new other values;1 new SIGSEGV in alpha;2 new bad page;");
}

static void a_corruption_takes_in_its_first_signs(void **state)
{
    struct farm *farm = *state;
    const char *in_order[] = {"{kind: server-log, message: bad page}", WRONG("narrowed: true, features: limit"),
                              WRONG("check: count, narrowed: true, features: joins"),
                              "{kind: replication, node: replica, message: other rows}",
                              "{kind: corruption, message: bad index}"};
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++, farm->place.trial--)
        find(farm, in_order[i]);
    assert_string_equal(listed(farm), "3 new bad index;1 new Wrong result with joins (count check);1 new other rows;");
}

static void log_lines_about_damage_are_one_failure_in_a_trial(void **state)
{
    struct farm *farm = *state;
    const char *lines[] = {"{kind: server-log, code: damage, node: a, message: purge}",
                           "{kind: server-log, code: damage, node: b, message: flagged}",
                           "{kind: server-log, node: a, message: leak}"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        triage_add_finding(farm->triage, &farm->place, finding_from(farm->arena, lines[i]));
    assert_string_equal(listed(farm), "2 new damage: purge;1 new leak;");
    triage_add_finding(farm->triage, &farm->place,
                       finding_from(farm->arena, "{kind: corruption, node: c, message: torn}"));
    assert_string_equal(listed(farm), "3 new torn;1 new leak;");
}

static void the_anomalies_of_a_lost_update_are_one_failure(void **state)
{
    struct farm *farm = *state;
    find(farm, "{kind: isolation, check: isolation, code: G-single, message: a cycle}");
    find(farm, "{kind: isolation, check: isolation, code: G2-item, message: write skew}");
    find(farm, "{kind: isolation, check: isolation, code: internal, message: own appends}");
    assert_string_equal(listed(farm), "2 new G-single: a cycle;1 new G2-item: write skew;");
}

static void a_crash_takes_in_the_error_that_is_one_cut_away(void **state)
{
    struct farm *farm = *state;
    const char *error = "{kind: internal-error, message: bad row, bundle: b}";
    struct filed_finding crash = find(farm, CRASH_A), lesser = find(farm, error);
    Finding *both[] = {finding_from(farm->arena, CRASH_A), finding_from(farm->arena, error)};
    for (size_t i = 2; i-- > 0;) {
        Reduction reduction = REDUCTION__INIT;
        reduction.finding = both[i];
        reduction.neighbors = &both[!i];
        reduction.n_neighbors = 1;
        triage_add_reduction(farm->triage, i ? lesser.id : crash.id, &reduction);
        assert_int_equal(triage_new_failures(farm->triage, 1), i + 1);
    }
    find(farm, error);
    assert_string_equal(listed(farm), "3 new SIGSEGV in alpha;");
    assert_true(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, crash.failure, NULL, ""));
    assert_string_equal(listed(farm), "1 new SIGSEGV in alpha;2 new bad row;");
}

static void a_signal_and_an_assertion_in_one_place_are_one_failure(void **state)
{
    struct farm *farm = *state;
    find(farm, "{message: 'Failing assertion: a', frames: [alpha, caller]}");
    find(farm, "{message: 'Failing assertion: b', frames: [alpha, caller]}");
    find(farm, CRASH_A);
    assert_string_equal(listed(farm), "2 new Assertion (a) in alpha;1 new Assertion (b) in alpha;");
}

static void users_merge_and_split(void **state)
{
    struct farm *farm = *state;
    struct filed_finding a = find(farm, CRASH_A), b = find(farm, CRASH_B);
    assert_true(edit(farm, TRIAGE_VERB__MERGE_FAILURES, a.failure, b.failure, ""));
    assert_string_equal(find(farm, CRASH_B).failure, a.failure);
    assert_string_equal(listed(farm), "3 new SIGSEGV in alpha;");
    assert_true(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, a.failure, NULL, ""));
    assert_string_equal(listed(farm), "2 new SIGSEGV in beta;1 new SIGSEGV in alpha;");
    assert_string_equal(published(farm, b.failure), CRASH_B);
    assert_false(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, a.failure, NULL, ""));
    assert_false(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, a.failure, NULL, "("));
    assert_false(edit(farm, TRIAGE_VERB__MERGE_FAILURES, a.failure, "nothing", ""));

    assert_true(edit(farm, TRIAGE_VERB__SPLIT_FAILURE, b.failure, NULL, "^statement=MERGE"));
    struct filed_finding part =
        find(farm, "{code: SIGSEGV, frames: [beta, caller], evidence: {statement: MERGE INTO t}}");
    assert_string_equal(part.title, "SIGSEGV in beta matching /^statement=MERGE/");
    assert_true(edit(farm, TRIAGE_VERB__MERGE_FAILURES, b.failure, part.failure, ""));
    assert_true(edit(farm, TRIAGE_VERB__REGROUP, a.failure, NULL, ""));
    assert_string_equal(listed(farm), "3 new SIGSEGV in beta;1 new SIGSEGV in alpha;");
}

static void rules_excuses_and_baselines_decide_the_state(void **state)
{
    struct farm *farm = *state;
    start_sweep(farm, "- {pattern: 'in al.ha', flavor: Postgres, versions: [15, 16.0..16.2]}\n"
                      "- {kind: hang, fixed: yes}\n- {mute: lateral}");
    assert_false(find(farm, CRASH_A).is_new);
    assert_false(find(farm, "{kind: lost-write, message: gone, excuse: fsync was off}").is_new);
    assert_int_equal(triage_new_failures(farm->triage, 2), 0);
    struct filed_finding b = find(farm, CRASH_B);
    assert_true(b.is_new && triage_claim_baseline(farm->triage, b.id));
    Replay replay = REPLAY__INIT;
    replay.runs = replay.shown = 1;
    triage_add_baseline(farm->triage, b.id, "stock", &replay);
    assert_int_equal(triage_new_failures(farm->triage, 2), 0);
    find(farm, "{kind: hang, message: stuck}");
    assert_string_equal(listed(farm), "1 back stuck;1 known SIGSEGV in alpha;1 known SIGSEGV in beta;1 expected gone;");

    farm->server.version = 160003;
    assert_true(find(farm, CRASH_A).is_new);
    assert_true(find(farm, "{kind: lost-write, message: gone}").is_new);
    assert_int_equal(triage_new_failures(farm->triage, 2), 3);
}

static void rules_mute_only_their_versions(void **state)
{
    struct farm *farm = *state;
    const Rules *rules = yaml_message_parse(farm->arena, &rules__descriptor, "rules",
                                            "- {mute: a, versions: ..16.2}\n- {mute: b, versions: 16.3..}\n"
                                            "- {mute: c, flavor: mysql}\n- {mute: d, fixed: true}",
                                            NULL, &farm->err);
    Scenario scenario = SCENARIO__INIT;
    rules_mute(rules, &farm->server, &scenario, farm->arena);
    assert_int_equal(scenario.shape->n_without, 1);
    assert_string_equal(scenario.shape->without[0], "a");
}

static void a_written_rules_file_makes_the_failures_known(void **state)
{
    struct farm *farm = *state;
    const char *odd = "{kind: server-log, message: \"a: \\\\ #b \\u00e9 \\u2028 [c\"}";
    find(farm, odd);
    reduce(farm, find(farm, WRONG("check: fence")), WRONG("check: fence, features: lateral, culprits: {jit: on}"));
    for (int round = 0; round < 2; round++) {
        start_sweep(farm, report(farm, REPORT_FORMAT__RULES));
        assert_false(find(farm, odd).is_new);
    }
    assert_false(find(farm, WRONG("check: settings, features: [cte, lateral], culprits: {jit: off}")).is_new);
    assert_true(find(farm, WRONG("check: fence, features: [cte]")).is_new);
}

static void a_rule_for_a_reduced_failure_covers_its_narrowed_findings(void **state)
{
    struct farm *farm = *state;
    start_sweep(farm, "- {features: partitions}");
    struct filed_finding first = find(farm, WRONG("check: count, narrowed: true"));
    find(farm, WRONG("check: count, narrowed: true"));
    reduce(farm, first, WRONG("check: count, features: partitions"));
    assert_string_equal(listed(farm), "2 known Wrong result with partitions (count check);");
}

static void sweeps_are_compared_and_fixed_failures_come_back(void **state)
{
    struct farm *farm = *state;
    struct filed_finding a = find(farm, CRASH_A);
    find(farm, CRASH_B);
    assert_true(edit(farm, TRIAGE_VERB__MARK_FIXED, a.failure, NULL, ""));
    assert_null(strstr(listed(farm), "back"));
    start_sweep(farm, "- pattern: alpha");
    find(farm, "{kind: hang, message: stuck}");
    find(farm, CRASH_A);
    assert_string_equal(listed(farm), "1 back SIGSEGV in alpha;1 new stuck;");
    ReportRequest request = REPORT_REQUEST__INIT;
    request.compare = true;
    assert_true(g_regex_match_simple("new:\n.*stuck.*\n\ngone:\n.*beta.*\n\nstays:\n.*came back.*alpha.*\n$",
                                     ask(farm, request), 0, 0));
}

/* Ten variables of three values each. The trial crashes when v3 is 2. */
static void add_rolled_trial(struct farm *farm, struct rng *rng)
{
    TrialResult *result = yaml_message_parse(
        farm->arena, &trial_result__descriptor, "result",
        "{outcome: {verdict: pass}, rolls: [node: primary], stats: {actions: {worker: '=w0', action: insert, total: 10,"
        " ok: 9, errors: {'40001': 1}, latency: [0, 9, 1]}}}",
        NULL, &farm->err);
    for (int i = 0; i < 10; i++) {
        Setting *setting = MESSAGE_NEW(farm->arena, setting);
        setting->name = arena_printf(farm->arena, "v%d", i);
        setting->value = arena_printf(farm->arena, "%u", rng_below(rng, 3));
        ARENA_PUSH(farm->arena, result->rolls[0], startup, setting);
    }
    farm->place.trial++;
    farm->place.time_ms += 5000;
    if (*result->rolls[0]->startup[3]->value == '2') {
        find(farm, CRASH_A);
        result->outcome->verdict = VERDICT__FAIL;
    }
    result->place = &farm->place;
    triage_add_result(farm->triage, result);
}

static void results_add_up_and_point_at_the_setting(void **state)
{
    struct farm *farm = *state;
    struct rng rng = rng_stream(1, "rolls");
    for (int i = 0; i < 300; i++)
        add_rolled_trial(farm, &rng);
    assert_int_equal(json_array_size(report_part(farm, "trials")), 300);
    json_t *suspects = json_object_get(json_array_get(report_part(farm, "failures"), 0), "suspects");
    assert_int_equal(json_array_size(suspects), 1);
    const char *text = report(farm, REPORT_FORMAT__TEXT);
    assert_non_null(strstr(text, "v3=2 in 100% of its trials"));
    assert_non_null(strstr(text, "10 variables, 30 values and 405 pairs of startup values (100%"));
    assert_non_null(
        strstr(report(farm, REPORT_FORMAT__CSV), "\n'=w0,insert,40001=300,3000,2700,300,0,0,2,4,0,2700,300\n"));
}

static void a_server_s_text_stays_text(void **state)
{
    struct farm *farm = *state;
    Finding *finding = finding_from(farm->arena, "{kind: server-log, evidence: {<b>: x}}");
    finding->message = finding->evidence[0]->value = "</pre><b>]]> \033[2J \xff\xef\xbf\xbe &";
    triage_add_finding(farm->triage, &farm->place, finding);
    assert_int_equal(json_array_size(report_part(farm, "failures")), 1);
    for (ReportFormat format = REPORT_FORMAT__TEXT; format <= REPORT_FORMAT__BUG; format++) {
        const char *text = report(farm, format);
        assert_true(g_utf8_validate(text, -1, NULL));
        assert_null(strchr(text, '\033'));
        if (format == REPORT_FORMAT__HTML || format == REPORT_FORMAT__JUNIT)
            assert_true(!strstr(text, "<b>") && !strstr(text, "\xef\xbf\xbe") && strstr(text, "&lt;b&gt;"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(a_failure_gets_a_few_bundles_and_one_reduction),
        FARM_TEST(a_reduced_wrong_result_takes_in_those_that_it_explains),
        FARM_TEST(a_narrowed_wrong_result_is_a_cause_at_once),
        FARM_TEST(a_cause_takes_in_only_what_it_tells_of),
        FARM_TEST(a_rare_form_does_not_take_in_a_frequent_one),
        FARM_TEST(a_failure_is_reduced_in_its_own_form),
        FARM_TEST(plain_queries_are_grouped_by_what_their_tables_need),
        FARM_TEST(narrowed_findings_follow_their_reduction),
        FARM_TEST(findings_follow_a_reduction_that_a_smaller_one_takes_in),
        FARM_TEST(the_baseline_must_show_every_form_of_a_wrong_result),
        FARM_TEST(what_follows_a_corruption_in_its_trial_is_filed_with_it),
        FARM_TEST(a_corruption_takes_in_its_first_signs),
        FARM_TEST(log_lines_about_damage_are_one_failure_in_a_trial),
        FARM_TEST(the_anomalies_of_a_lost_update_are_one_failure),
        FARM_TEST(a_crash_takes_in_the_error_that_is_one_cut_away),
        FARM_TEST(a_signal_and_an_assertion_in_one_place_are_one_failure),
        FARM_TEST(users_merge_and_split),
        FARM_TEST(rules_excuses_and_baselines_decide_the_state),
        FARM_TEST(rules_mute_only_their_versions),
        FARM_TEST(a_written_rules_file_makes_the_failures_known),
        FARM_TEST(a_rule_for_a_reduced_failure_covers_its_narrowed_findings),
        FARM_TEST(sweeps_are_compared_and_fixed_failures_come_back),
        FARM_TEST(results_add_up_and_point_at_the_setting),
        FARM_TEST(a_server_s_text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
