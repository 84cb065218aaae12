/* PostgreSQL's indexes. */
#include "agent/workload/postgres/postgres.h"
#include "agent/workload/schema/value.h"

#define OF(type) (1U << (type))
#define ORDERED                                                                                                        \
    (OF(TYPE_INT) | OF(TYPE_NUMERIC) | OF(TYPE_FLOAT) | OF(TYPE_TEXT) | OF(TYPE_BINARY) | OF(TYPE_DATE) |              \
     OF(TYPE_TIMESTAMP) | OF(TYPE_TIME))

/* The kinds of index beside the B-tree. */
static const struct method {
    const char *name;
    unsigned types;
    const char *parameters;
    const char *operator_class;
    const char *declared; /* the one column type that the operator class takes */
    bool one_column;
    bool takes_large;
    struct gate gate;
} methods[] = {
    {"hash", ~0U, "fillfactor = 10", .one_column = true, .takes_large = true},
    {"brin", ORDERED, .parameters = "pages_per_range = 1"},
    {"brin", OF(TYPE_INT), "pages_per_range = 1, autosummarize = on", " int4_minmax_multi_ops (values_per_range = 8)",
     "integer", .one_column = true, .gate = {.since = 140000}},
    {"brin", OF(TYPE_INT), "pages_per_range = 2", " int4_bloom_ops", "integer", true, .gate = {.since = 140000}},
    {"spgist", OF(TYPE_TEXT), "fillfactor = 10", .declared = "text", .one_column = true, .takes_large = true},
    {"gin", OF(TYPE_JSON) | OF(TYPE_ARRAY), .parameters = "fastupdate = off"},
    {"gin", OF(TYPE_JSON) | OF(TYPE_ARRAY), .parameters = "gin_pending_list_limit = 64"},
    {"gin", OF(TYPE_JSON), "fastupdate = off", " jsonb_path_ops", "jsonb", .one_column = true},
    {"gin", ORDERED | OF(TYPE_BOOL), "fastupdate = off", .gate = {.capability = "btree_gin"}},
    {"gin", OF(TYPE_TEXT), "fastupdate = off", " gin_trgm_ops", "text", true, .gate = {.capability = "pg_trgm"}},
    {"gist", ORDERED, "buffering = on, fillfactor = 10", .gate = {.capability = "btree_gist"}},
};

void postgres_create_extensions(struct plan *plan)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods) && plan_has(plan, FEATURE_INDEX_TYPES); i++)
        if (methods[i].gate.capability && gate_open(&methods[i].gate, plan->server))
            plan_sql(plan, "CREATE EXTENSION IF NOT EXISTS %s", methods[i].gate.capability);
}

/* A column that a worker added may change its type, and takes its indexes along when it goes. */
static bool is_core(const struct table *table, const struct column *column)
{
    for (size_t i = 0; i < table->n_columns; i++)
        if (column == &table->columns[i])
            return true;
    return false;
}

static bool method_takes(const struct plan *plan, const struct method *method, const struct table *table,
                         const struct key *key)
{
    bool takes = gate_open(&method->gate, plan->server) && (key->n_columns == 1 || !method->one_column);
    for (size_t i = 0; i < key->n_columns; i++) {
        const struct column_type *type = key->columns[i]->type;
        takes &= (method->types & OF(type->type)) && (method->takes_large || !type->large);
        takes &= !method->declared || (g_str_equal(method->declared, type->name) && is_core(table, key->columns[i]));
    }
    return takes;
}

/* NULL if no method takes the key. */
static struct sql *special_definition(struct plan *plan, const struct table *table, const struct key *key)
{
    uint32_t weights[G_N_ELEMENTS(methods)];
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        weights[i] = method_takes(plan, &methods[i], table, key);
    size_t drawn = rng_weighted(plan->rng, weights, G_N_ELEMENTS(methods));
    if (drawn == G_N_ELEMENTS(methods))
        return NULL;
    const struct method *method = &methods[drawn];
    struct sql *parameters =
        rng_percent(plan->rng, 60) ? sql_optional(sql_printf(plan, " WITH (%s)", method->parameters)) : NULL;
    struct sql *operator_class = method->operator_class ? sql_optional(sql_word(plan, method->operator_class)) : NULL;
    struct sql *using = postgres_clause(sql_printf(plan, "USING %s ", method->name), FEATURE_INDEX_TYPES);
    return SQL(plan, "~0(~1~2)~3", using, key_columns(plan, key), operator_class, parameters);
}

/* The simple forms are those that queries use too. */
static struct sql *key_item(struct plan *plan, const struct column *column, bool whole)
{
    static const char *const orders[] = {" DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"};
    const char *form = "~0";
    if (column->type->large)
        form = "substr(~0, 1, 20)";
    else if (!whole && column->type->type == TYPE_INT && plan_uses(plan, FEATURE_EXPRESSION_INDEXES, 15))
        form = "(~0 % 3)";
    else if (!whole && column->type->type == TYPE_TEXT && plan_uses(plan, FEATURE_EXPRESSION_INDEXES, 30))
        form = "lower(~0)";
    struct sql *item = sql_simplest(SQL(plan, form, sql_word(plan, column->name)), column->name), *order = NULL;
    if (plan_uses(plan, FEATURE_DESCENDING_KEYS, 30))
        order = postgres_clause(sql_word(plan, RNG_PICK(plan->rng, orders)), FEATURE_DESCENDING_KEYS);
    return SQL(plan, "~0~1", item, order);
}

static bool can_be_included(const struct column *column)
{
    return !column->type->large && !column->generation;
}

static struct sql *btree_definition(struct plan *plan, const struct table *table, const struct index *index)
{
    bool whole = index->plain || index->unique;
    struct sql *items = sql_list(plan, ", "), *included = NULL, *parameters = NULL;
    for (size_t i = 0; i < index->key.n_columns; i++) {
        struct sql *item = key_item(plan, index->key.columns[i], whole);
        if (index->unique)
            sql_append(plan, items, item);
        else
            sql_append_optional(plan, items, item);
    }
    if (!whole && plan_uses(plan, FEATURE_EXPRESSION_INDEXES, 25)) {
        struct sql *expression = row_expression(plan, table, rng_percent(plan->rng, 75) ? TYPE_INT : TYPE_BOOL, true);
        sql_append_optional(plan, items, SQL(plan, "(~0)", expression))->feature = FEATURE_EXPRESSION_INDEXES;
    }
    if (plan_uses(plan, FEATURE_PARTIAL_INDEXES, 25))
        included =
            postgres_clause(sql_printf(plan, " INCLUDE (%s)", table_pick_column(plan, table, can_be_included)->name),
                            FEATURE_PARTIAL_INDEXES);
    if (plan_uses(plan, FEATURE_STORAGE_OPTIONS, 30)) {
        bool duplicates = postgres_since(plan, 13) && rng_percent(plan->rng, 30);
        parameters = sql_word(plan, duplicates ? " WITH (deduplicate_items = off)" : " WITH (fillfactor = 10)");
        postgres_clause(parameters, FEATURE_STORAGE_OPTIONS);
    }
    bool strict = index->unique && index->key.n_columns > 1 && postgres_since(plan, 15) && rng_percent(plan->rng, 30);
    return SQL(plan, "(~0)~1~2~3", items, included, strict ? sql_optional(sql_word(plan, " NULLS NOT DISTINCT")) : NULL,
               parameters);
}

static struct sql *index_filter(struct plan *plan, const struct table *table)
{
    static const char *const forms[] = {"~0 IS NOT NULL", "~0 IS NULL", "~0 > ~1", "~0 <> ~1", "~0 = ~1", "~0 <= ~1"};
    if (rng_percent(plan->rng, 35))
        return row_expression(plan, table, TYPE_BOOL, true);
    const struct column *column = table_pick_column(plan, table, can_be_included);
    if (column->type->reading)
        return sql_printf(plan, "%s IS NOT NULL", column->name);
    const char *form = RNG_PICK(plan->rng, forms);
    return SQL(plan, form, sql_word(plan, column->name), value_near(plan, column));
}

static Operation *create_index(struct plan *plan, const struct table *table, const struct index *index, bool online)
{
    enum type first = index->key.columns[0]->type->type;
    bool container = first == TYPE_JSON || first == TYPE_ARRAY || index->key.columns[0]->type->large;
    struct sql *definition = NULL, *filter = NULL, *how = NULL;
    if (!index->plain && !index->unique && plan_uses(plan, FEATURE_INDEX_TYPES, container ? 90 : 45))
        definition = special_definition(plan, table, &index->key);
    if (!definition)
        definition = btree_definition(plan, table, index);
    if (!index->plain && plan_uses(plan, FEATURE_PARTIAL_INDEXES, 30))
        filter = postgres_clause(SQL(plan, " WHERE ~0", index_filter(plan, table)), FEATURE_PARTIAL_INDEXES);
    if (online && !table->partitioning && postgres_may_run_concurrently(plan, table))
        how = postgres_clause(sql_word(plan, "CONCURRENTLY "), FEATURE_CONCURRENT_INDEX);
    struct sql *unique = index->unique ? postgres_clause(sql_word(plan, "UNIQUE "), FEATURE_UNIQUE_KEYS) : NULL;
    struct sql *create = SQL(plan, "CREATE ~0INDEX ~1~2 ON ~3 ~4~5", unique, how, sql_word(plan, index->name),
                             table_name(plan, table), definition, filter);
    Operation *operation = plan_statement(plan, sql_feature(create, FEATURE_INDEXES));
    plan_makes(plan, operation, index->name);
    return operation;
}

static Operation *drop_index(struct plan *plan, const struct table *table, const char *name)
{
    struct sql *how = NULL;
    if (!table->partitioning && postgres_may_run_concurrently(plan, table) && rng_percent(plan->rng, 30))
        how = postgres_clause(sql_word(plan, "CONCURRENTLY "), FEATURE_CONCURRENT_INDEX);
    Operation *operation = plan_statement(plan, SQL(plan, "DROP INDEX ~0IF EXISTS ~1", how, sql_word(plan, name)));
    plan_drops(plan, operation, name);
    return operation;
}

void postgres_add_indexes(struct dialect *dialect)
{
    dialect->create_index = create_index;
    dialect->drop_index = drop_index;
}
