/* The DDL of tables, indexes and triggers. */
#include "agent/workload/mysql/mysql.h"
#include "agent/workload/query/query.h"
#include "agent/workload/schema/value.h"

static const char *const row_formats[] = {"ROW_FORMAT=DYNAMIC", "ROW_FORMAT=COMPACT", "ROW_FORMAT=REDUNDANT"};
static const char *const statistics_options[] = {"STATS_PERSISTENT=0", "STATS_PERSISTENT=1", "STATS_AUTO_RECALC=0",
                                                 "STATS_SAMPLE_PAGES=1", "COMMENT='MERGE_THRESHOLD=20'"};

Operation *mysql_ddl(struct plan *plan, const struct sql *tree)
{
    Operation *operation = plan_statement(plan, tree);
    operation->control = CONTROL__IMPLICIT_COMMIT;
    plan->in_transaction = false;
    return operation;
}

/* Not so the columns and indexes that a worker adds. */
static bool is_core_column(const struct table *table, const struct column *column)
{
    for (size_t i = 0; i < table->n_columns; i++)
        if (column == &table->columns[i])
            return true;
    return false;
}

static bool is_core_index(const struct table *table, const struct index *index)
{
    for (size_t i = 0; i < table->n_indexes; i++)
        if (g_str_equal(index->name, table->indexes[i].name))
            return true;
    return false;
}

static struct sql *json_key_part(struct plan *plan, struct sql *name)
{
    if (plan->server->mariadb)
        return SQL(plan, "~0(12)", name);
    if (plan_uses(plan, FEATURE_INDEX_TYPES, 70))
        return sql_feature(SQL(plan, "(CAST(JSON_EXTRACT(~0, '$.b') AS SIGNED ARRAY))", name), FEATURE_INDEX_TYPES);
    return SQL(plan, "(CAST(JSON_EXTRACT(~0, '$.a') AS SIGNED))", name);
}

static struct sql *expression_key_part(struct plan *plan, const struct table *table, const struct column *column)
{
    struct sql *value = rng_percent(plan->rng, 60) && !column->type->reading
                            ? sql_word(plan, column->name)
                            : row_expression(plan, table, TYPE_INT, false);
    return sql_feature(sql_simplest(SQL(plan, "(~0 % 7)", value), column->name), FEATURE_EXPRESSION_INDEXES);
}

static struct sql *key_part(struct plan *plan, const struct table *table, const struct column *column, bool whole)
{
    struct sql *part = sql_word(plan, column->name);
    enum type type = column->type->type;
    if (type == TYPE_JSON)
        return json_key_part(plan, part);
    if (column->type->large)
        part = SQL(plan, rng_percent(plan->rng, 50) ? "~0(3)" : "~0(100)", part);
    else if (!whole && (type == TYPE_TEXT || type == TYPE_BINARY) && plan_uses(plan, FEATURE_PARTIAL_INDEXES, 35))
        part = SQL(plan, "~0~1", part, sql_feature(sql_optional(sql_word(plan, "(2)")), FEATURE_PARTIAL_INDEXES));
    else if (!whole && type == TYPE_INT && column->role != ROLE_IDENTITY && is_core_column(table, column) &&
             plan_uses(plan, FEATURE_EXPRESSION_INDEXES, 20))
        part = expression_key_part(plan, table, column);
    if (plan_uses(plan, FEATURE_DESCENDING_KEYS, 25))
        part = SQL(plan, "~0~1", part, sql_feature(sql_optional(sql_word(plan, " DESC")), FEATURE_DESCENDING_KEYS));
    return part;
}

/* What follows an index's name, or its table's. */
static struct sql *index_body(struct plan *plan, const struct table *table, const struct index *index)
{
    struct sql *parts = sql_list(plan, ", ");
    for (size_t i = 0; i < index->key.n_columns; i++) {
        struct sql *part = key_part(plan, table, index->key.columns[i], index->plain || index->unique);
        if (index->unique)
            sql_append(plan, parts, part);
        else
            sql_append_optional(plan, parts, part);
    }
    /* Hints name the core indexes, and cannot name a hidden one. */
    struct sql *hidden = NULL;
    if (!index->unique && !is_core_index(table, index) && plan_uses(plan, FEATURE_INDEX_TYPES, 15))
        hidden = sql_optional(sql_word(plan, plan->server->mariadb ? " IGNORED" : " INVISIBLE"));
    return SQL(plan, "(~0)~1", parts, hidden);
}

struct sql *mysql_index_definition(struct plan *plan, const struct table *table, const struct index *index)
{
    return SQL(plan, index->unique ? "UNIQUE KEY ~0 ~1" : "KEY ~0 ~1", sql_word(plan, index->name),
               index_body(plan, table, index));
}

static struct sql *storage_option(struct plan *plan, const char *option)
{
    return sql_feature(sql_optional(sql_printf(plan, " %s", option)), FEATURE_STORAGE_OPTIONS);
}

static struct sql *table_options(struct plan *plan, const struct table *table)
{
    const Shape *shape = plan->shape;
    struct sql *options = sql_list(plan, "");
    if (shape->n_engines)
        sql_append(plan, options,
                   sql_printf(plan, " ENGINE=%s", shape->engines[rng_below(plan->rng, shape->n_engines)]));
    if (!shape->n_engines && plan_uses(plan, FEATURE_STORAGE_OPTIONS, 50))
        sql_append(plan, options, storage_option(plan, RNG_PICK(plan->rng, row_formats)));
    if (!table->temporary && plan_uses(plan, FEATURE_STORAGE_OPTIONS, 30))
        sql_append(plan, options, storage_option(plan, RNG_PICK(plan->rng, statistics_options)));
    if (table->partitioning)
        sql_append(plan, options,
                   sql_feature(sql_optional(SQL(plan, " ~0", mysql_partitioning(plan, table))), FEATURE_PARTITIONS));
    return options;
}

static void create_table(struct plan *plan, const struct table *table, struct sql *elements)
{
    const struct column *identity = table_column_with(table, ROLE_IDENTITY);
    if (identity)
        sql_append_optional(plan, elements, sql_printf(plan, "KEY (%s)", identity->name));
    for (size_t i = 0; i < table->n_indexes; i++)
        sql_append_optional(plan, elements, mysql_index_definition(plan, table, &table->indexes[i]))->feature =
            FEATURE_INDEXES;
    struct sql *create = SQL(plan, table->temporary ? "CREATE TEMPORARY TABLE ~0 (~1)~2" : "CREATE TABLE ~0 (~1)~2",
                             sql_word(plan, table->name), elements, table_options(plan, table));
    (table->temporary ? plan_statement : mysql_ddl)(plan, create);
}

/* Whether a change can be made in place depends on what other workers have put on the table. */
static void allow_refusal(struct plan *plan, Operation *operation)
{
    plan_allows(plan, operation, "1795"); /* two full-text indexes */
    plan_allows(plan, operation, "1845");
    plan_allows(plan, operation, "1846");
}

static bool suits_full_text(const struct table *table, const struct index *index)
{
    const struct column *column = index->key.columns[0];
    return !index->plain && !table->partitioning && !table->temporary && column->role == ROLE_DATA &&
           column->type->type == TYPE_TEXT;
}

/* An index is built online unless it says otherwise, or cannot be. */
static Operation *create_index(struct plan *plan, const struct table *table, const struct index *index, bool online)
{
    static const char *const blocking[] = {"", "", " LOCK=SHARED", " LOCK=EXCLUSIVE", " ALGORITHM=COPY"};
    if (suits_full_text(table, index) && !plan->shape->n_engines && plan_uses(plan, FEATURE_INDEX_TYPES, 25)) {
        struct sql *create = SQL(plan, "CREATE FULLTEXT INDEX ~0 ON ~1 (~2)", sql_word(plan, index->name),
                                 table_name(plan, table), sql_word(plan, index->key.columns[0]->name));
        return mysql_ddl(plan, sql_feature(create, FEATURE_INDEX_TYPES));
    }
    const char *how = online ? "" : RNG_PICK(plan->rng, blocking);
    return mysql_ddl(plan, SQL(plan, index->unique ? "CREATE UNIQUE INDEX ~0 ON ~1 ~2~3" : "CREATE INDEX ~0 ON ~1 ~2~3",
                               sql_word(plan, index->name), table_name(plan, table), index_body(plan, table, index),
                               *how ? sql_optional(sql_word(plan, how)) : NULL));
}

static Operation *drop_index(struct plan *plan, const struct table *table, const char *name)
{
    return mysql_ddl(plan, SQL(plan, "DROP INDEX ~0 ON ~1", sql_word(plan, name), table_name(plan, table)));
}

static bool is_free_data(const struct column *column)
{
    return column->role == ROLE_DATA && !column->partitions && column->type->type != TYPE_JSON;
}

static Operation *create_trigger(struct plan *plan, const struct table *table, const char *name)
{
    static const char *const changing[] = {"BEFORE INSERT", "BEFORE UPDATE"};
    static const char *const watching[] = {"AFTER UPDATE", "BEFORE DELETE", "AFTER DELETE"};
    const struct column *column = table_pick_column(plan, table, is_free_data);
    const char *when;
    struct sql *body;
    if (column && rng_percent(plan->rng, 60)) {
        when = RNG_PICK(plan->rng, changing);
        body = SQL(plan, "SET NEW.~0 = COALESCE(NEW.~0, ~1)", sql_word(plan, column->name),
                   value_numbered(plan, column->type->type, rng_below(plan->rng, column->domain)));
    } else {
        when = RNG_PICK(plan->rng, watching);
        body = sql_printf(plan, "SET @fired = OLD.%s", table_pick_column(plan, table, NULL)->name);
    }
    return mysql_ddl(plan, SQL(plan, "CREATE TRIGGER ~0 ~1 ON ~2 FOR EACH ROW ~3", sql_word(plan, name),
                               sql_word(plan, when), table_name(plan, table), body));
}

static Operation *drop_trigger(struct plan *plan, G_GNUC_UNUSED const struct table *table, const char *name)
{
    return mysql_ddl(plan, sql_printf(plan, "DROP TRIGGER %s", name));
}

static struct sql *column_position(struct plan *plan, const struct table *table)
{
    if (rng_percent(plan->rng, 50))
        return NULL;
    return sql_optional(rng_percent(plan->rng, 30)
                            ? sql_word(plan, " FIRST")
                            : sql_printf(plan, " AFTER %s", table_pick_column(plan, table, NULL)->name));
}

static struct sql *change_column(struct plan *plan, const struct table *table, const char *name,
                                 const struct column_type *type)
{
    return SQL(plan, "MODIFY COLUMN ~0 ~1~2", sql_word(plan, name), sql_word(plan, type->name),
               column_position(plan, table));
}

static bool can_be_restated(const struct column *column)
{
    return column->role == ROLE_DATA || column->role == ROLE_GENERATED;
}

/* The column as it is, but perhaps in another place. */
static struct sql *restate_column(struct plan *plan, const struct table *table)
{
    const struct column *column = table_pick_column(plan, table, can_be_restated);
    struct sql *place = NULL;
    if (rng_percent(plan->rng, 70))
        place = sql_optional(sql_word(plan, rng_percent(plan->rng, 50) ? " FIRST" : " AFTER id"));
    return SQL(plan, "MODIFY COLUMN ~0~1", column_definition(plan, column), place);
}

/* SET DEFAULT refuses the literals of dates and times. */
static bool has_default(const struct column *column)
{
    enum type type = column->type->type;
    return column->default_value && type != TYPE_DATE && type != TYPE_TIMESTAMP && type != TYPE_TIME;
}

/* A foreign key would hold on to the old one. */
static struct sql *renew_primary_key(struct plan *plan, const struct table *table)
{
    if (!table->primary.n_columns || table->referenced || table_column_with(table, ROLE_FOREIGN))
        return NULL;
    const char *format = plan_uses(plan, FEATURE_DESCENDING_KEYS, 50) ? "DROP PRIMARY KEY, ADD PRIMARY KEY (~0 DESC)"
                                                                      : "DROP PRIMARY KEY, ADD PRIMARY KEY (~0)";
    return SQL(plan, format, key_columns(plan, &table->primary));
}

static struct sql *keep_shape(struct plan *plan, const struct table *table)
{
    struct sql *key = plan_uses(plan, FEATURE_TABLE_REWRITES, 12) ? renew_primary_key(plan, table) : NULL;
    if (key)
        return key;
    const struct column *column = rng_percent(plan->rng, 15) ? table_pick_column(plan, table, has_default) : NULL;
    if (column)
        return SQL(plan, "ALTER COLUMN ~0 SET DEFAULT ~1", sql_word(plan, column->name),
                   value_numbered(plan, column->type->type, rng_below(plan->rng, column->domain)));
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 35))
        return restate_column(plan, table);
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 20))
        return sql_word(plan, "FORCE");
    if (plan_uses(plan, FEATURE_STORAGE_OPTIONS, 40) && plan_has(plan, FEATURE_TABLE_REWRITES) &&
        !plan->shape->n_engines)
        return sql_word(plan, RNG_PICK(plan->rng, row_formats));
    return sql_word(plan, RNG_PICK(plan->rng, statistics_options));
}

/* With no ALGORITHM the server takes the cheapest that it can. */
static Operation *alter_table(struct plan *plan, const struct table *table, struct sql *clauses, bool copies)
{
    static const char *const copying[] = {", ALGORITHM=COPY", ", ALGORITHM=COPY, LOCK=SHARED", ", LOCK=EXCLUSIVE"};
    static const char *const in_place[] = {", ALGORITHM=INPLACE", ", ALGORITHM=INPLACE, LOCK=SHARED",
                                           ", ALGORITHM=INPLACE, LOCK=NONE"};
    bool insists = !copies && plan_uses(plan, FEATURE_TABLE_REWRITES, 15);
    struct sql *how = NULL;
    if (insists || plan_uses(plan, FEATURE_TABLE_REWRITES, 12))
        how = sql_optional(sql_word(plan, insists ? RNG_PICK(plan->rng, in_place) : RNG_PICK(plan->rng, copying)));
    Operation *operation = mysql_ddl(plan, SQL(plan, "ALTER TABLE ~0 ~1~2", table_name(plan, table), clauses, how));
    if (insists)
        allow_refusal(plan, operation);
    operation->disturbs = copies;
    return operation;
}

void mysql_add_tables(struct dialect *dialect)
{
    dialect->create_table = create_table;
    dialect->create_index = create_index;
    dialect->drop_index = drop_index;
    dialect->create_trigger = create_trigger;
    dialect->drop_trigger = drop_trigger;
    dialect->column_position = column_position;
    dialect->change_column = change_column;
    dialect->keep_shape = keep_shape;
    dialect->alter_table = alter_table;
}
