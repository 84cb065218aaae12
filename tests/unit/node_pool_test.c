#include "unit.h"

#include <string.h>

#include "agent/vars/node_pool.h"
#include "agent/vars/spec.h"
#include "common/yaml_message.h"

static const char postgres16[] =
    "flavor: postgres\n"
    "version: 160000\n"
    "variables:\n"
    "  default_transaction_isolation: {mechanisms: session, words: [read committed, serializable]}\n"
    "  max_connections: {mechanisms: startup, unit: 1, bounded: true, min: 1, max: 1000}\n"
    "  max_wal_senders: {mechanisms: startup, unit: 1, bounded: true, min: 0, max: 1000}\n"
    "  max_wal_size: {mechanisms: [reload, startup], unit: 1048576, bounded: true, min: 4e7, max: 7e7}\n"
    "  shared_buffers: {mechanisms: startup, unit: 8192, bounded: true, min: 131072, max: 1e12}\n"
    "  statement_timeout: {mechanisms: session, unit: 1, bounded: true, min: 0, max: 1e9}\n"
    "  wal_compression: {mechanisms: [reload, startup], words: [pglz, zstd, on, off]}\n"
    "  wal_level: {mechanisms: startup, words: [minimal, replica, logical]}\n"
    "  work_mem: {mechanisms: [session, reload, startup], unit: 1024, bounded: true, min: 65536, max: 1e12}\n";

static const char mysql84[] =
    "flavor: mysql\n"
    "version: 80402\n"
    "variables:\n"
    "  innodb_io_capacity: {value: 200, mechanisms: [global, startup], unit: 1}\n"
    "  innodb_io_capacity_max: {value: 2000, mechanisms: [global, startup], unit: 1}\n"
    "  master_verify_checksum: {mechanisms: [global, startup]}\n"
    "  optimizer_switch: {mechanisms: session}\n"
    "  optimizer_switch.hypergraph_optimizer: {mechanisms: session, words: [on, off], refused: on}\n"
    "  optimizer_switch.mrr: {mechanisms: session}\n"
    "  source_verify_checksum: {mechanisms: [global, startup]}\n"
    "  super_read_only: {mechanisms: global}\n";

static void *parsed(const ProtobufCMessageDescriptor *type, const char *yaml, struct arena *arena)
{
    struct error err;
    void *message = yaml_message_parse(arena, type, "test", yaml, NULL, &err);
    if (!message)
        fail_msg("%s", err.message);
    return message;
}

/* `scenario` and `more` are keys of the scenario, and of the trial's spec. */
static const struct pool *try_pool(const char *probe, const char *scenario, const char *more, struct arena *arena,
                                   struct error *err)
{
    struct pool_request request = {.spec = parsed(&trial_spec__descriptor,
                                                  arena_printf(arena, "{scenario: {%s}, seed: 5, %s}", scenario, more),
                                                  arena),
                                   .probe = parsed(&probe__descriptor, probe, arena)};
    return variables_validate(request.spec->scenario, err) ? pool_for_node(&request, arena, err) : NULL;
}

static const struct pool *node_pool(const char *probe, const char *scenario, const char *more, struct arena *arena)
{
    struct error err;
    const struct pool *pool = try_pool(probe, scenario, more, arena, &err);
    if (!pool)
        fail_msg("%s", err.message);
    return pool;
}

static const char *values(const struct pool *pool, const char *name, struct arena *arena)
{
    const VariableSpec *spec = pool_find(pool, name);
    const char *text = "";
    for (uint64_t i = 0; spec && i < spec_count(spec); i++)
        text = arena_printf(arena, "%s%s%s", text, i ? " " : "", spec_value(spec, i, arena));
    return text;
}

static void what_the_build_lacks_leaves_the_pool(void **state)
{
    const struct pool *pool = node_pool(postgres16, "var_fuzz: safe", "", *state);
    assert_null(pool_find(pool, "enable_seqscan"));
    assert_null(pool_find(pool, "statement_timeout"));
    assert_string_equal(values(pool, "wal_compression", *state), "off off on pglz zstd");
    assert_false(spec_has(pool_find(pool, "wal_compression"), MECHANISM__SESSION));
    assert_string_equal(values(pool, "max_wal_size", *state), "48MB 64MB");
    assert_int_equal(pool_session_pins(pool).n_items, 0);
    assert_int_equal(pool_size(node_pool(postgres16, "name: quiet", "", *state)), 0);

    pool = node_pool(mysql84, "var_fuzz: safe", "", *state);
    assert_int_equal(pool_find(pool, "optimizer_switch.hypergraph_optimizer")->n_flips, 0);
    assert_null(pool_find(pool, "master_verify_checksum"));
}

static void later_settings_win(void **state)
{
    const struct pool *pool =
        node_pool(postgres16, "var_fuzz: safe, config: {work_mem: \"'1MB'\", shared_buffers: 9MB}",
                  "pinned: {Shared_Buffers: 10MB}", *state);
    assert_null(pool_find(pool, "work_mem"));
    assert_null(pool_find(pool, "shared_buffers"));
    Setting *defaults[] = {setting_new(*state, "max_wal_size", "1GB"), setting_new(*state, "port", "1")};
    struct settings roll = pool_roll_node(pool, 0, *state);
    struct settings config = pool_node_config(pool, (struct settings){defaults, 2}, roll, *state);
    assert_string_equal(settings_get(config, "port"), "1");
    assert_string_equal(settings_get(config, "max_wal_size"), settings_get(roll, "max_wal_size"));
    assert_string_equal(settings_get(config, "work_mem"), "1MB");
    assert_string_equal(settings_get(config, "shared_buffers"), "10MB");
    assert_int_equal(config.n_items, roll.n_items + 3);
}

static void a_variable_is_pinned_under_any_of_its_names(void **state)
{
    const struct pool *pool =
        node_pool(mysql84, "var_fuzz: safe", "pinned: {optimizer_switch: mrr=off, master-verify-checksum: on}", *state);
    assert_null(pool_find(pool, "optimizer_switch.mrr"));
    assert_null(pool_find(pool, "source_verify_checksum"));
}

static void replicas_rule_out_what_they_cannot_take(void **state)
{
    const struct pool *pool = node_pool(postgres16, "var_fuzz: semantics", "", *state);
    assert_non_null(strstr(values(pool, "wal_level", *state), "minimal"));
    pool =
        node_pool(postgres16, "var_fuzz: semantics, nodes: {a: {config: {max_connections: 500}}, b: {}}", "", *state);
    assert_null(strstr(values(pool, "wal_level", *state), "minimal"));
    assert_null(strstr(values(pool, "default_transaction_isolation", *state), "serializable"));
    struct settings config = pool_node_config(pool, (struct settings){0}, pool_roll_node(pool, 1, *state), *state);
    assert_string_equal(settings_get(config, "max_connections"), "500");
    assert_non_null(strstr(values(pool, "wal_compression", *state), "zstd"));
    pool = node_pool(postgres16, "var_fuzz: safe, nodes: {a: {}, b: {install: other}}", "", *state);
    assert_null(strstr(values(pool, "wal_compression", *state), "zstd"));
}

static void constraints_hold_against_pinned_values(void **state)
{
    const struct pool *pool = node_pool(postgres16, "var_fuzz: safe", "pinned: {max_wal_senders: 3}", *state);
    assert_null(strstr(values(pool, "wal_level", *state), "minimal"));
    pool = node_pool(postgres16, "var_fuzz: safe", "pinned: {wal_level: minimal}", *state);
    struct settings config = pool_node_config(pool, (struct settings){0}, pool_roll_node(pool, 0, *state), *state);
    assert_string_equal(settings_get(config, "max_wal_senders"), "0");

    assert_string_equal(values(node_pool(mysql84, "var_fuzz: safe", "", *state), "innodb_io_capacity", *state),
                        "100 200 2000");
    pool = node_pool(mysql84, "var_fuzz: safe", "pinned: {innodb_io_capacity_max: 500}", *state);
    assert_string_equal(values(pool, "innodb_io_capacity", *state), "100 200");
    pool = node_pool(mysql84, "var_fuzz: safe", "pinned: {innodb_io_capacity: 15000}", *state);
    assert_string_equal(values(pool, "innodb_io_capacity_max", *state), "20000 100000");
}

static void limits_follow_memory_and_workers(void **state)
{
    const struct pool *pool = node_pool(postgres16, "var_fuzz: safe, nodes: {a: {}, b: {}}, workers: [{count: 500}]",
                                        "memory_mb: 100", *state);
    assert_string_equal(values(pool, "shared_buffers", *state), "4MB 8MB 16MB");
    assert_in_range(g_ascii_strtoull(settings_get(pool_roll_node(pool, 0, *state), "max_connections"), NULL, 10), 1100,
                    1200);
}

static void pins_and_causes_follow_the_tier(void **state)
{
    assert_null(pool_error_cause(node_pool(postgres16, "var_fuzz: safe", "", *state), "57014"));
    const struct pool *pool = node_pool(postgres16, "var_fuzz: semantics", "", *state);
    assert_string_equal(pool_error_cause(pool, "57014"), "statement_timeout");
    assert_null(pool_error_cause(pool, "XX000"));
    assert_string_equal(settings_get(pool_session_pins(pool), "statement_timeout"), "0");
    pool = node_pool(mysql84, "var_fuzz: disruptive", "", *state);
    assert_string_equal(settings_get(pool_global_pins(pool), "super_read_only"), "off");
}

static void a_scenario_s_mistakes_are_errors(void **state)
{
    static const char *const cases[][3] = {
        {"extend: [{name: work_men, bool: true, mechanisms: session}]", "", "\"work_mem\""},
        {"extend: [{name: wal_compression, choices: pgls, mechanisms: reload}]", "", "\"pglz\""},
        {"extend: [{name: work_mem, choices: [1MB, 1kB], mechanisms: reload}]", "", "\"1kB\" is no number from 64"},
        {"extend: [{name: work_mem, range: {min: 1, max: 4, suffix: M}, mechanisms: reload}]", "", "\"4M\""},
        {"extend: [{name: wal_level, choices: logical, mechanisms: session}]", "", "mechanism \"session\""},
        {"extend: [{name: work_mem, choices: 1MB, mechanisms: global}]", "", "no mechanism \"global\""},
        {"remove: jitt", "", "\"jit\""},
        {"weights: {sesion: 1}", "", "\"session\""},
        {"count: 0", "pinned: {work_men: 1}", "\"work_mem\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        assert_null(try_pool(postgres16, arena_printf(*state, "var_fuzz: safe, variables: {%s}", cases[i][0]),
                             cases[i][1], *state, &err));
        if (!strstr(err.message, cases[i][2]))
            fail_msg("%s: %s", cases[i][0], err.message);
    }
}

static void a_scenario_may_speak_of_other_builds(void **state)
{
    const struct pool *pool = node_pool(postgres16,
                                        "var_fuzz: safe, variables: {remove: [fsync, fsync, sql_mode], extend: ["
                                        "{name: a, flavor: mysql, bool: true, mechanisms: global},"
                                        "{name: b, min_version: 170000, bool: true, mechanisms: session},"
                                        "{name: c, max_version: 159999, bool: true, mechanisms: session},"
                                        "{name: ext.d, min_version: 160000, bool: true, mechanisms: session}]}",
                                        "", *state);
    assert_true(!pool_find(pool, "a") && !pool_find(pool, "b") && !pool_find(pool, "c") && pool_find(pool, "ext.d"));
}

static void the_settings_check_favors_a_scenario_s_own_variables(void **state)
{
    const struct pool *pool = node_pool(
        postgres16,
        "var_fuzz: safe, variables: {extend: [{name: ext.a, bool: true, mechanisms: session, neutral: true, weight: 1},"
        "{name: ext.b, bool: true, mechanisms: session}]}",
        "", *state);
    struct rng rng = rng_stream(1, "flips");
    int flipped = 0;
    for (int i = 0; i < 1000; i++) {
        struct settings flips = pool_draw_flips(pool, &rng, *state);
        flipped += settings_get(flips, "ext.a") != NULL;
        assert_null(settings_get(flips, "ext.b"));
    }
    assert_in_range(flipped, 400, 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(what_the_build_lacks_leaves_the_pool),
        ARENA_TEST(later_settings_win),
        ARENA_TEST(a_variable_is_pinned_under_any_of_its_names),
        ARENA_TEST(replicas_rule_out_what_they_cannot_take),
        ARENA_TEST(constraints_hold_against_pinned_values),
        ARENA_TEST(limits_follow_memory_and_workers),
        ARENA_TEST(pins_and_causes_follow_the_tier),
        ARENA_TEST(a_scenario_s_mistakes_are_errors),
        ARENA_TEST(a_scenario_may_speak_of_other_builds),
        ARENA_TEST(the_settings_check_favors_a_scenario_s_own_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
