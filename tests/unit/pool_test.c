#include "unit.h"

#include <string.h>

#include "agent/vars/catalog.h"
#include "agent/vars/pool.h"
#include "agent/vars/spec.h"
#include "agent/vars/value.h"
#include "common/yaml_message.h"

static const struct pool *extended(const struct pool *pool, const char *yaml, struct arena *arena, struct error *err)
{
    const Variables *variables =
        yaml_message_parse(arena, &variables__descriptor, "test", arena_printf(arena, "extend: [%s]", yaml), NULL, err);
    assert_non_null(variables);
    return pool_extend(pool, variables->extend, variables->n_extend, arena, err);
}

static const struct pool *pool_from(const char *yaml, struct arena *arena)
{
    struct error err;
    const struct pool *pool = extended(NULL, yaml, arena, &err);
    assert_non_null(pool);
    return pool;
}

static void expect_tier(const struct pool *pool, Tier tier, const char *names)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++) {
        const VariableSpec *spec = pool_find(pool, *name);
        if (!spec || spec->tier != tier)
            fail_msg("%s is missing, or has another tier", *name);
    }
}

static void catalogs_hold_the_well_known_variables(void **state)
{
    const struct pool *postgres = pool_preset(FLAVOR__POSTGRES, TIER__DISRUPTIVE, *state);
    expect_tier(postgres, TIER__SAFE,
                "work_mem maintenance_work_mem temp_buffers random_page_cost effective_cache_size "
                "default_statistics_target cursor_tuple_fraction join_collapse_limit from_collapse_limit "
                "enable_seqscan enable_indexscan enable_bitmapscan enable_hashjoin enable_mergejoin enable_nestloop "
                "jit max_parallel_workers_per_gather checkpoint_completion_target checkpoint_timeout max_wal_size "
                "min_wal_size bgwriter_delay wal_writer_delay autovacuum_naptime wal_compression shared_buffers "
                "wal_buffers");
    expect_tier(postgres, TIER__SEMANTICS,
                "default_transaction_isolation statement_timeout lock_timeout deadlock_timeout plan_cache_mode "
                "default_table_access_method autovacuum");
    expect_tier(postgres, TIER__DISRUPTIVE,
                "synchronous_commit fsync full_page_writes default_transaction_read_only "
                "idle_in_transaction_session_timeout");

    const struct pool *mysql = pool_preset(FLAVOR__MYSQL, TIER__DISRUPTIVE, *state);
    expect_tier(mysql, TIER__SAFE,
                "sort_buffer_size join_buffer_size tmp_table_size max_heap_table_size read_buffer_size "
                "optimizer_search_depth eq_range_index_dive_limit optimizer_switch innodb_buffer_pool_size "
                "innodb_adaptive_hash_index innodb_io_capacity innodb_flush_neighbors innodb_lru_scan_depth "
                "innodb_max_dirty_pages_pct innodb_redo_log_capacity table_open_cache innodb_buffer_pool_instances "
                "innodb_flush_method performance_schema");
    expect_tier(mysql, TIER__SEMANTICS,
                "transaction_isolation innodb_lock_wait_timeout max_execution_time innodb_strict_mode "
                "foreign_key_checks sql_mode");
    expect_tier(mysql, TIER__DISRUPTIVE,
                "read_only super_read_only innodb_flush_log_at_trx_commit sync_binlog innodb_doublewrite "
                "unique_checks");
}

static void catalogs_name_each_variable_once(void **state)
{
    struct error err;
    const struct pool *empty = pool_preset(FLAVOR__ANY_FLAVOR, TIER__OFF, *state);
    assert_int_equal(pool_size(empty), 0);
    if (!pool_concat(empty, pool_preset(FLAVOR__ANY_FLAVOR, TIER__DISRUPTIVE, *state), *state, &err))
        fail_msg("%s", err.message);
}

static void flip_groups_use_neutral_variables(void **state)
{
    for (Flavor flavor = FLAVOR__POSTGRES; flavor <= FLAVOR__MYSQL; flavor++) {
        const struct pool *pool = pool_preset(flavor, TIER__SAFE, *state);
        const Catalog *catalog = catalog_of(flavor)->file;
        for (size_t i = 0; i < catalog->n_flip_groups; i++) {
            for (size_t j = 0; j < catalog->flip_groups[i]->n_settings; j++) {
                const VariableSpec *spec = pool_find(pool, catalog->flip_groups[i]->settings[j]->name);
                assert_true(spec && spec->neutral && spec_has(spec, MECHANISM__SESSION));
            }
        }
    }
}

static void tiers_partition_a_preset(void **state)
{
    const struct pool *all = pool_preset(FLAVOR__ANY_FLAVOR, TIER__DISRUPTIVE, *state);
    const struct pool *joined = pool_preset(FLAVOR__ANY_FLAVOR, TIER__OFF, *state);
    struct error err;
    for (Tier tier = TIER__SAFE; tier <= TIER__DISRUPTIVE; tier++) {
        joined = pool_concat(joined, pool_filter(all, &(PoolFilter){.tier = tier}, *state), *state, &err);
        assert_non_null(joined);
        assert_int_equal(pool_size(joined), pool_size(pool_filter(all, &(PoolFilter){.max_tier = tier}, *state)));
        assert_int_equal(pool_size(joined), pool_size(pool_preset(FLAVOR__POSTGRES, tier, *state)) +
                                                pool_size(pool_preset(FLAVOR__MYSQL, tier, *state)));
    }
    assert_int_equal(pool_size(joined), pool_size(all));
    assert_null(pool_concat(all, pool_filter(all, &(PoolFilter){.flavor = FLAVOR__MYSQL}, *state), *state, &err));
    assert_non_null(strstr(err.message, "twice"));
}

static void a_mechanism_filter_leaves_no_other_mechanism(void **state)
{
    const struct pool *all = pool_preset(FLAVOR__POSTGRES, TIER__SAFE, *state);
    PoolFilter filter = {.mechanisms = (Mechanism[]){MECHANISM__RELOAD}, .n_mechanisms = 1};
    const struct pool *reloads = pool_filter(all, &filter, *state);
    struct rng rng = rng_stream(1, "test");
    assert_non_null(pool_draw_toggle(reloads, MECHANISM__RELOAD, &rng, *state));
    assert_null(pool_draw_toggle(reloads, MECHANISM__SESSION, &rng, *state));
    assert_int_equal(pool_roll_startup(reloads, 1, 0, 0, *state).n_items, 0);
    assert_int_equal(pool_draw_flips(reloads, &rng, *state).n_items, 0);
    assert_true(spec_has(pool_find(all, "work_mem"), MECHANISM__SESSION));
}

static void remove_takes_flags_along_and_refuses_what_is_absent(void **state)
{
    struct error err;
    const struct pool *all = pool_preset(FLAVOR__MYSQL, TIER__SAFE, *state);
    const struct pool *fewer = pool_remove(all, "Optimizer-Switch", *state, &err);
    assert_null(pool_find(fewer, "optimizer_switch.mrr"));
    assert_non_null(pool_find(fewer, "optimizer_search_depth"));
    assert_non_null(pool_find(all, "optimizer_switch.mrr"));
    assert_null(pool_remove(fewer, "optimizer_switch", *state, &err));
    assert_null(pool_remove(all, "sort_bufer_size", *state, &err));
    assert_non_null(strstr(err.message, "\"sort_buffer_size\""));
}

static void extend_fills_defaults_and_replaces(void **state)
{
    struct error err;
    const struct pool *all = pool_preset(FLAVOR__POSTGRES, TIER__SAFE, *state);
    const struct pool *own = extended(all, "{name: work_mem, choices: \"'7MB'\", mechanisms: startup}", *state, &err);
    assert_int_equal(pool_size(own), pool_size(all));
    assert_int_equal(pool_find(own, "work_mem")->weight, 10);
    assert_int_equal(pool_find(own, "work_mem")->tier, TIER__SAFE);
    assert_string_equal(settings_get(pool_roll_startup(own, 1, 0, 0, *state), "work_mem"), "7MB");
}

static void invalid_specs_are_refused_with_their_cause(void **state)
{
    static const char *const cases[][2] = {
        {"{name: a, flavor: postgres, bool: true, mechanisms: global}", "no mechanism \"global\""},
        {"{name: a, flavor: mysql, bool: true, mechanisms: reload}", "no mechanism \"reload\""},
        {"{name: a, bool: true}", "needs mechanisms"},
        {"{name: a, mechanisms: session}", "one of choices"},
        {"{name: a, bool: true, choices: 1, mechanisms: session}", "one of choices"},
        {"{name: a, range: {min: 2, max: 1}, mechanisms: session}", "min above max"},
        {"{name: a, range: {max: 9223372036854775807, step: 2}, mechanisms: session}", "past 2^53"},
        {"{name: a, bool: true, mechanisms: session, min_version: 2, max_version: 1}", "min_version"},
        {"{name: a, bool: true, mechanisms: session, tier: off}", "tier"},
        {"{name: 'a = 1; DROP', bool: true, mechanisms: session}", "no variable's name"},
        {"{name: a, bool: true, mechanisms: session}, {name: A, bool: true, mechanisms: startup}", "twice"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        assert_null(extended(NULL, cases[i][0], *state, &err));
        if (!strstr(err.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], err.message);
    }
}

static void a_range_gives_each_multiple_and_nothing_else(void **state)
{
    const struct pool *pool =
        pool_from("{name: a, range: {min: -1, max: 2, step: 8, suffix: MB}, mechanisms: startup}", *state);
    static const char *const values[] = {"-8MB", "0MB", "8MB", "16MB", NULL};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint64_t seed = 1; seed <= 100; seed++) {
        char *value = pool_roll_startup(pool, seed, 0, 0, *state).items[0]->value;
        assert_true(g_strv_contains(values, value));
        g_hash_table_add(seen, value);
    }
    assert_int_equal(g_hash_table_size(seen), 4);
}

static size_t differences(struct settings a, struct settings b)
{
    size_t count = 0;
    for (size_t i = 0; i < a.n_items; i++)
        count += g_strcmp0(a.items[i]->value, settings_get(b, a.items[i]->name)) != 0;
    return count;
}

static void a_roll_depends_on_seed_and_run_alone(void **state)
{
    const struct pool *pool = pool_preset(FLAVOR__MYSQL, TIER__DISRUPTIVE, *state);
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct settings roll = pool_roll_startup(pool, seed, 3, 0, *state);
        assert_int_equal(differences(roll, pool_roll_startup(pool, seed, 3, 0, *state)), 0);
        assert_true(differences(roll, pool_roll_startup(pool, seed, 4, 0, *state)) > roll.n_items / 3);
        assert_true(differences(roll, pool_roll_startup(pool, seed + 1, 3, 0, *state)) > roll.n_items / 3);
    }
}

static void removing_a_variable_moves_no_other_value(void **state)
{
    const struct pool *pool = pool_preset(FLAVOR__MYSQL, TIER__SAFE, *state);
    struct rng rng = rng_stream(2, "test");
    struct error err;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        const struct pool *fewer =
            pool_remove(pool, pool_spec(pool, rng_below(&rng, pool_size(pool)))->name, *state, &err);
        assert_int_equal(
            differences(pool_roll_startup(fewer, seed, 1, 0, *state), pool_roll_startup(pool, seed, 1, 0, *state)), 0);
    }
}

static void a_pick_is_a_weighted_part_of_the_full_roll(void **state)
{
    const struct pool *pool = pool_from("{name: a, bool: true, mechanisms: startup, weight: 80},"
                                        "{name: b, bool: true, mechanisms: startup},"
                                        "{name: c, bool: true, mechanisms: startup}",
                                        *state);
    size_t heavy = 0;
    for (uint64_t seed = 1; seed <= 1000; seed++) {
        struct settings pick = pool_roll_startup(pool, seed, 2, 1, *state);
        assert_int_equal(pick.n_items, 1);
        assert_int_equal(differences(pick, pool_roll_startup(pool, seed, 2, 0, *state)), 0);
        assert_int_equal(pool_roll_startup(pool, seed, 2, 2, *state).n_items, 2);
        assert_int_equal(pool_roll_startup(pool, seed, 2, 9, *state).n_items, 3);
        heavy += settings_get(pick, "a") != NULL;
    }
    assert_in_range(heavy, 750, 850);
}

static void nodes_agree_on_shared_variables_and_needs_are_met(void **state)
{
    const struct pool *pool = pool_preset(FLAVOR__POSTGRES, TIER__DISRUPTIVE, *state);
    size_t minimal = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        uint32_t count = seed % 2 ? 0 : 30;
        struct settings a = pool_roll_startup(pool, seed, 4, count, *state);
        struct settings b = pool_roll_startup(pool, seed, 5, count, *state);
        for (size_t i = 0; i < pool_size(pool); i++) {
            const char *name = pool_spec(pool, i)->name;
            if (pool_spec(pool, i)->shared)
                assert_int_equal(g_strcmp0(settings_get(a, name), settings_get(b, name)), 0);
        }
        if (g_strcmp0(settings_get(a, "wal_level"), "minimal") == 0) {
            minimal++;
            assert_string_equal(settings_get(a, "max_wal_senders"), "0");
            assert_string_equal(settings_get(a, "summarize_wal"), "off");
        }
    }
    assert_true(minimal > 0);
}

static void toggles_follow_weights_and_mechanisms(void **state)
{
    const struct pool *pool = pool_from("{name: a, bool: true, mechanisms: session, weight: 30},"
                                        "{name: b, bool: true, mechanisms: [session, global]}",
                                        *state);
    struct rng rng = rng_stream(3, "test");
    size_t heavy = 0;
    for (int i = 0; i < 1000; i++) {
        heavy += strcmp(pool_draw_toggle(pool, MECHANISM__SESSION, &rng, *state)->setting->name, "a") == 0;
        assert_string_equal(pool_draw_toggle(pool, MECHANISM__GLOBAL, &rng, *state)->setting->name, "b");
    }
    assert_in_range(heavy, 700, 800);
    assert_null(pool_draw_toggle(pool, MECHANISM__RELOAD, &rng, *state));
    assert_null(pool_draw_toggle(NULL, MECHANISM__SESSION, &rng, *state));
}

static void flips_are_neutral_and_name_each_variable_once(void **state)
{
    for (Flavor flavor = FLAVOR__POSTGRES; flavor <= FLAVOR__MYSQL; flavor++) {
        const struct pool *pool = pool_preset(flavor, TIER__DISRUPTIVE, *state);
        struct rng rng = rng_stream(4, "test");
        for (int round = 0; round < 2000; round++) {
            struct settings flips = pool_draw_flips(pool, &rng, *state);
            assert_true(flips.n_items > 0);
            assert_int_equal(settings_merge(flips, (struct settings){0}, *state).n_items, flips.n_items);
            for (size_t i = 0; i < flips.n_items; i++)
                assert_true(pool_find(pool, flips.items[i]->name)->neutral);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(catalogs_hold_the_well_known_variables),
        ARENA_TEST(catalogs_name_each_variable_once),
        ARENA_TEST(flip_groups_use_neutral_variables),
        ARENA_TEST(tiers_partition_a_preset),
        ARENA_TEST(a_mechanism_filter_leaves_no_other_mechanism),
        ARENA_TEST(remove_takes_flags_along_and_refuses_what_is_absent),
        ARENA_TEST(extend_fills_defaults_and_replaces),
        ARENA_TEST(invalid_specs_are_refused_with_their_cause),
        ARENA_TEST(a_range_gives_each_multiple_and_nothing_else),
        ARENA_TEST(a_roll_depends_on_seed_and_run_alone),
        ARENA_TEST(removing_a_variable_moves_no_other_value),
        ARENA_TEST(a_pick_is_a_weighted_part_of_the_full_roll),
        ARENA_TEST(nodes_agree_on_shared_variables_and_needs_are_met),
        ARENA_TEST(toggles_follow_weights_and_mechanisms),
        ARENA_TEST(flips_are_neutral_and_name_each_variable_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
