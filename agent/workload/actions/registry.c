/* The actions on the shared and the private tables. */
#include "agent/workload/actions/actions.h"
#include "agent/workload/actions/compare.h"
#include "agent/workload/actions/owned.h"
#include "agent/workload/actions/read.h"
#include "agent/workload/actions/transaction.h"
#include "agent/workload/actions/write.h"
#include "agent/workload/mysql/storage.h"

static bool cursor(struct plan *plan)
{
    return plan_has(plan, FEATURE_CURSORS) && plan->dialect->cursor(plan);
}

static bool maintain(struct plan *plan, enum feature feature, bool (*write)(struct plan *, const struct table *))
{
    const struct table *table = write && plan_has(plan, feature) ? schema_pick_small(plan) : NULL;
    return table && write(plan, table);
}

static bool analyze(struct plan *plan)
{
    return maintain(plan, FEATURE_STATISTICS, plan->dialect->analyze);
}

static bool vacuum(struct plan *plan)
{
    return maintain(plan, FEATURE_NONE, plan->dialect->vacuum);
}

static bool reindex(struct plan *plan)
{
    return maintain(plan, FEATURE_NONE, plan->dialect->reindex);
}

static bool rebuild(struct plan *plan)
{
    return maintain(plan, FEATURE_TABLE_REWRITES, plan->dialect->rebuild);
}

static bool repartition(struct plan *plan)
{
    return maintain(plan, FEATURE_PARTITIONS, plan->dialect->repartition);
}

static bool checkpoint(struct plan *plan)
{
    return maintain(plan, FEATURE_NONE, plan->dialect->checkpoint);
}

static bool empty_and_fill(struct plan *plan, const struct table *table)
{
    if (table->referenced || table->rows > SMALL_TABLE_ROWS)
        return false;
    struct sql *statement = sql_feature(SQL(plan, "TRUNCATE TABLE ~0", table_name(plan, table)), FEATURE_TRUNCATE);
    plan_statement(plan, statement)->disturbs = true;
    table_load(plan, table);
    return true;
}

static bool truncate_table(struct plan *plan)
{
    return maintain(plan, FEATURE_TRUNCATE, empty_and_fill);
}

static const struct action_kind actions[] = {
    {"select_by_key", GROUP_READ, 600, true, select_by_key},
    {"select", GROUP_READ, 450, true, select_query},
    {"select_for_update", GROUP_READ, 70, false, select_for_update},
    {"cursor", GROUP_READ, 25, true, cursor},
    {"prepared", GROUP_READ, 35, true, select_prepared},

    {"compare_query", GROUP_COMPARE, 1100, true, compare_query},
    {"compare_count", GROUP_COMPARE, 250, true, compare_count},
    {"compare_write", GROUP_COMPARE, 50, false, compare_write},
    {"compare_merge", GROUP_COMPARE, 25, false, compare_merge},
    {"compare_after_delete", GROUP_COMPARE, 3, false, compare_after_delete},

    {"insert", GROUP_WRITE, 330, false, write_insert},
    {"bulk_insert", GROUP_WRITE, 110, false, write_bulk_insert},
    {"copy", GROUP_WRITE, 6, false, write_copy},
    {"upsert", GROUP_WRITE, 420, false, write_upsert},
    {"replace", GROUP_WRITE, 110, false, write_replace},
    {"update", GROUP_WRITE, 950, false, write_update},
    {"update_join", GROUP_WRITE, 130, false, write_update_join},
    {"update_key", GROUP_WRITE, 70, false, write_update_key},
    {"update_own_column", GROUP_WRITE, 70, false, owned_use_column},
    {"delete", GROUP_WRITE, 150, false, write_delete},
    {"delete_join", GROUP_WRITE, 40, false, write_delete_join},
    {"merge", GROUP_WRITE, 150, false, write_merge},
    {"writable_cte", GROUP_WRITE, 50, false, write_cte},

    {"transaction", GROUP_TRANSACTION, 560, false, transaction_plain},
    {"two_phase", GROUP_TRANSACTION, 25, false, transaction_two_phase},
    {"held_transaction", GROUP_TRANSACTION, 3, false, transaction_held},

    {"ddl_transaction", GROUP_DDL, 10, false, transaction_with_ddl},
    {"create_table", GROUP_DDL, 7, false, owned_create_table},
    {"create_view", GROUP_DDL, 5, false, owned_create_view},
    {"drop_table", GROUP_DDL, 8, false, owned_drop_table},
    {"rename_table", GROUP_DDL, 5, false, owned_rename_table},
    {"temporary_table", GROUP_DDL, 5, false, owned_temporary_table},
    {"volatile_table", GROUP_DDL, 8, false, volatile_table, .server_wide = true},
    {"alter_table", GROUP_DDL, 40, false, owned_alter_table},
    {"create_index", GROUP_DDL, 24, false, owned_create_index},
    {"drop_index", GROUP_DDL, 20, false, owned_drop_index},
    {"trigger", GROUP_DDL, 14, false, owned_trigger},
    {"own_partition", GROUP_DDL, 20, false, owned_partition},

    {"analyze", GROUP_MAINTENANCE, 24, false, analyze},
    {"vacuum", GROUP_MAINTENANCE, 14, false, vacuum},
    {"reindex", GROUP_MAINTENANCE, 6, false, reindex},
    {"rebuild", GROUP_MAINTENANCE, 8, false, rebuild},
    {"repartition", GROUP_MAINTENANCE, 16, false, repartition},
    {"truncate", GROUP_MAINTENANCE, 5, false, truncate_table},
    {"checkpoint", GROUP_MAINTENANCE, 3, false, checkpoint, .server_wide = true},
    {"general_tablespace", GROUP_MAINTENANCE, 4, false, general_tablespace, .server_wide = true},
    {"undo_tablespace", GROUP_MAINTENANCE, 4, false, undo_tablespace, .server_wide = true},
    {"encrypt_table", GROUP_MAINTENANCE, 10, false, encrypt_table},
    {"rotate_key", GROUP_MAINTENANCE, 8, false, rotate_key},
};

const struct module tables_module = {
    .name = "tables",
    .actions = actions,
    .n_actions = G_N_ELEMENTS(actions),
    .begin = schema_begin,
    .schema = schema_create,
    .load = schema_load,
    .verify = schema_verify,
    .teardown = schema_teardown,
    .end = schema_end,
};
