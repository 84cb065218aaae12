#include "agent/workload/mysql/storage.h"

#include "agent/workload/mysql/mysql.h"
#include "agent/workload/schema/schema.h"

#define UNDO_SPACE "squall_undo"

/* Tablespaces outlive their epoch and a crash, and workers race on them, so these are no faults. */
static const char *const space_errors[] = {
    "1478", /* the table cannot go there */
    "1528", /* it could not be created */
    "1529", /* it is not empty yet */
    "1533", /* it is still being emptied */
    "1813", /* it exists */
    "3120", /* it holds a table */
    "3510", /* it does not exist */
    "3655", /* it is active, or needed */
    "3825", /* its encryption is not the table's */
};

static Operation *on_space(struct plan *plan, struct sql *statement)
{
    Operation *operation = mysql_ddl(plan, sql_feature(statement, FEATURE_TABLESPACES));
    for (size_t i = 0; i < G_N_ELEMENTS(space_errors); i++)
        plan_allows(plan, operation, space_errors[i]);
    return operation;
}

static bool has_spaces(const struct plan *plan)
{
    return plan->server->flavor == FLAVOR__MYSQL && plan_has(plan, FEATURE_TABLESPACES);
}

static bool has_keyring(const struct plan *plan)
{
    return plan->server->flavor == FLAVOR__MYSQL && plan_has(plan, FEATURE_ENCRYPTION) &&
           gate_open(&(struct gate){.capability = "encryption"}, plan->server);
}

/* Another engine would know neither tablespaces nor keys. */
static const struct table *pick_innodb_table(struct plan *plan)
{
    struct table_filter filter = {.most_rows = SMALL_TABLE_ROWS, .stored = true, .shared = true};
    return plan->shape->n_engines ? NULL : schema_pick(plan, filter);
}

void mysql_renew_undo_tablespace(struct plan *plan)
{
    if (!has_spaces(plan))
        return;
    on_space(plan, sql_word(plan, "DROP UNDO TABLESPACE " UNDO_SPACE));
    on_space(plan, sql_word(plan, "CREATE UNDO TABLESPACE " UNDO_SPACE " ADD DATAFILE '" UNDO_SPACE ".ibu'"));
}

/* One that is set inactive is truncated as soon as no transaction needs it. */
bool undo_tablespace(struct plan *plan)
{
    if (!has_spaces(plan))
        return false;
    const char *state = rng_percent(plan->rng, 50) ? "ACTIVE" : "INACTIVE";
    on_space(plan, sql_printf(plan, "ALTER UNDO TABLESPACE " UNDO_SPACE " SET %s", state));
    return true;
}

static void move_table(struct plan *plan, const struct table *table, const char *space)
{
    on_space(plan, sql_printf(plan, "ALTER TABLE %s TABLESPACE %s, ENCRYPTION='N'", table->name, space))->disturbs =
        true;
}

/* A shared table visits a tablespace of the worker's own. */
bool general_tablespace(struct plan *plan)
{
    const struct table *table = has_spaces(plan) ? pick_innodb_table(plan) : NULL;
    if (!table || table->partitioning)
        return false;
    const char *space = arena_printf(plan->arena, "w%zu_space", plan->worker);
    on_space(plan, sql_printf(plan, "CREATE TABLESPACE %s", space));
    move_table(plan, table, space);
    if (has_keyring(plan) && rng_percent(plan->rng, 60))
        on_space(plan, sql_printf(plan, "ALTER TABLESPACE %s ENCRYPTION='Y'", space));
    move_table(plan, table, rng_percent(plan->rng, 85) ? "innodb_file_per_table" : "innodb_system");
    on_space(plan, sql_printf(plan, "DROP TABLESPACE %s", space));
    return true;
}

static void alter_encryption(struct plan *plan, const struct table *table, const char *clause)
{
    struct sql *alter = sql_printf(plan, "ALTER TABLE %s %s", table->name, clause);
    Operation *operation = mysql_ddl(plan, sql_feature(alter, FEATURE_ENCRYPTION));
    operation->disturbs = true;
    plan_allows(plan, operation, "1005"); /* the keyring lacks the key, or a setting forces encryption */
    plan_allows(plan, operation, "1478"); /* the same, or it is in a shared tablespace */
    plan_allows(plan, operation, "3825");
}

bool encrypt_table(struct plan *plan)
{
    static const char *const mysql_clauses[] = {"ENCRYPTION='Y'", "ENCRYPTION='Y'", "ENCRYPTION='N'"};
    static const char *const mariadb_clauses[] = {"ENCRYPTED=YES", "ENCRYPTED=YES", "ENCRYPTED=DEFAULT"};
    const struct table *table = has_keyring(plan) ? pick_innodb_table(plan) : NULL;
    if (!table)
        return false;
    alter_encryption(plan, table,
                     plan->server->mariadb ? RNG_PICK(plan->rng, mariadb_clauses) : RNG_PICK(plan->rng, mysql_clauses));
    return true;
}

/* MariaDB has no master key, so there a table moves to another key. */
bool rotate_key(struct plan *plan)
{
    const struct table *table = has_keyring(plan) ? pick_innodb_table(plan) : NULL;
    if (!table)
        return false;
    if (plan->server->mariadb) {
        alter_encryption(plan, table,
                         arena_printf(plan->arena, "ENCRYPTED=YES ENCRYPTION_KEY_ID=%u", 1 + rng_below(plan->rng, 2)));
    } else if (rng_percent(plan->rng, 88)) {
        mysql_ddl(plan, sql_feature(sql_word(plan, "ALTER INSTANCE ROTATE INNODB MASTER KEY"), FEATURE_ENCRYPTION));
    } else {
        struct sql *rotate = sql_word(plan, "ALTER INSTANCE ROTATE BINLOG MASTER KEY");
        plan_allows(plan, mysql_ddl(plan, sql_feature(rotate, FEATURE_ENCRYPTION)), "3794"); /* it is not encrypted */
    }
    return true;
}
