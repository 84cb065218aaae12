/* A statement's state, and the values that its expressions can name. */
#include "agent/workload/query/grammar.h"

enum { MOST_PRODUCTIONS = 24, MOST_DRAWS = 4 };

bool plan_has_type(const struct plan *plan, enum type type)
{
    static const enum feature features[TYPE_COUNT] = {
        [TYPE_NUMERIC] = FEATURE_NUMERIC, [TYPE_FLOAT] = FEATURE_FLOAT,   [TYPE_TEXT] = FEATURE_TEXT,
        [TYPE_BINARY] = FEATURE_BINARY,   [TYPE_DATE] = FEATURE_TEMPORAL, [TYPE_TIMESTAMP] = FEATURE_TEMPORAL,
        [TYPE_TIME] = FEATURE_TEMPORAL,   [TYPE_JSON] = FEATURE_JSON,     [TYPE_ARRAY] = FEATURE_ARRAYS,
    };
    return plan_has(plan, features[type]);
}

struct query query_on(struct plan *plan, enum effort effort, const struct topic *topic)
{
    struct query query = {.plan = plan, .effort = effort, .topic = topic, .budget = 100.0 * effort * effort};
    query.tables_left = effort == EFFORT_CHECK ? 4 + below(&query, 4) : 2;
    query.taste = rng_next(plan->rng);
    query.by_keys = tends(&query, KNOB_BY_KEYS);
    if (!tends(&query, KNOB_LARGE))
        return query;
    /* Plans for large inputs need large inputs, so some queries get few but large tables. */
    query.budget *= effort == EFFORT_CHECK && chance(&query, 4) ? 400 : 12;
    query.tables_left = query.by_keys ? 3 : effort == EFFORT_CHECK ? 2 + below(&query, 2) : 2;
    return query;
}

struct query query_new(struct plan *plan, enum effort effort)
{
    return query_on(plan, effort, effort == EFFORT_CHECK ? topic_draw(plan) : topic_light());
}

const char *query_alias(struct query *query)
{
    return arena_printf(query->plan->arena, "a%u", ++query->plan->aliases);
}

struct sql *production_draw(struct query *query, const struct production *rules, size_t n_rules,
                            const struct scope *scope, enum type type, unsigned depth)
{
    uint32_t weights[MOST_PRODUCTIONS];
    for (size_t i = 0; i < n_rules; i++) {
        static const uint32_t tilts[] = {2, 2, 1, 6};
        bool applies = depth >= rules[i].least_depth && plan_has(query->plan, rules[i].feature);
        weights[i] = applies ? rules[i].weight * tilts[query->taste >> 2 * (n_rules + i) % 64 & 3] : 0;
    }
    for (int draw = 0; draw < MOST_DRAWS; draw++) {
        size_t index = rng_weighted(query->plan->rng, weights, n_rules);
        if (index == n_rules)
            break;
        struct sql *node = rules[index].draw(query, scope, type, depth ? depth - 1 : 0);
        if (node)
            return scoped(scope, rules[index].feature ? sql_feature(node, rules[index].feature) : node, type);
        weights[index] = 0;
    }
    return NULL;
}

struct sql *word_draw(struct query *query, const char *const *words)
{
    return words ? sql_word(query->plan, pick_word(query->plan->rng, words)) : NULL;
}

bool type_is_comparable(const struct query *query, enum type type)
{
    return query->plan->dialect->types[type].comparable != NULL;
}

enum type type_draw(struct query *query, const struct scope *scope)
{
    const struct value *value = chance(query, 90) ? scope_pick(query, scope, TYPE_NONE) : NULL;
    if (value)
        return value->type;
    enum type type = TYPE_BOOL + below(query, TYPE_COUNT - TYPE_BOOL);
    return plan_has_type(query->plan, type) && type_is_comparable(query, type) ? type : TYPE_INT;
}

struct scope scope_new(struct query *query, const struct scope *outer)
{
    return (struct scope){
        .outer = outer, .id = ++query->plan->parts, .loops = outer ? outer->loops : 1, .subqueries = true};
}

struct scope scope_closed(struct query *query, const struct scope *scope)
{
    return (struct scope){scope->values, scope->n_values, .id = ++query->plan->parts, .loops = scope->loops};
}

void scope_add(struct query *query, struct scope *scope, struct value value)
{
    ARENA_PUSH(query->plan->arena, scope, values, value);
}

void scope_add_table(struct query *query, struct scope *scope, const struct table *table, const char *alias)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        const struct column *column = &table->columns[i];
        bool small = column->role == ROLE_KEY_PART || (column->role == ROLE_ID && table->rows < INT16_MAX);
        scope_add(query, scope, (struct value){column->type->type, small, alias, column->name, column, table});
    }
}

static bool key_has(const struct key *key, const struct column *column)
{
    for (size_t i = 0; i < key->n_columns; i++)
        if (key->columns[i] == column)
            return true;
    return false;
}

void scope_add_columns(struct query *query, struct scope *scope, const struct table *table, const char *alias)
{
    size_t first = scope->n_values, kept = first;
    scope_add_table(query, scope, table, alias);
    /* The same ones wherever the statement names this table. */
    uint64_t bits = query->taste * (g_str_hash(table->name) | 1U) >> 16;
    size_t which = (bits >> 40) % (table->n_indexes + 1);
    const struct key *key = which < table->n_indexes ? &table->indexes[which].key : &table->primary;
    for (size_t i = 0; i < table->n_columns; i++) {
        const struct column *column = &table->columns[i];
        if (i == 0 || table->view || column->partitions || key_has(key, column) ||
            (bits >> 2 * i & 3) <= (column->type->type != TYPE_INT) || (bits >> 32) % table->n_columns == i)
            scope->values[kept++] = scope->values[first + i];
    }
    scope->n_values = kept;
}

static size_t weight_of(const struct query *query, const struct value *value, enum type type)
{
    bool fits = type ? value->type == type : type_is_comparable(query, value->type);
    return fits ? 1 + value->appeal : 0;
}

const struct value *values_pick(struct query *query, const struct value *values, size_t n_values, enum type type)
{
    size_t total = 0;
    for (size_t i = 0; i < n_values; i++)
        total += weight_of(query, &values[i], type);
    size_t mark = total ? below(query, total) : 0;
    for (size_t i = 0; i < n_values; i++) {
        size_t weight = weight_of(query, &values[i], type);
        if (mark < weight)
            return &values[i];
        mark -= weight;
    }
    return NULL;
}

const struct value *scope_pick(struct query *query, const struct scope *scope, enum type type)
{
    const struct value *own = values_pick(query, scope->values, scope->n_values, type);
    const struct value *outer =
        scope->outer && (!own || chance(query, 20)) ? scope_pick(query, scope->outer, type) : NULL;
    return outer ? outer : own;
}

struct sql *value_named(struct query *query, const struct value *value)
{
    struct plan *plan = query->plan;
    struct sql *node = value->expression ? SQL(plan, "~0", value->expression)
                       : value->source ? SQL(plan, "~0.~1", sql_word(plan, value->source), sql_word(plan, value->name))
                                       : sql_word(plan, value->name);
    node->type = value->type;
    node->small = value->small;
    return node;
}

bool value_is_plain(const struct value *value)
{
    return !value->column || !value->column->type->reading;
}

bool value_is_stored(const struct value *value)
{
    return value->table && !value->table->view && !value->expression;
}

struct sql *value_read(struct query *query, const struct value *value)
{
    struct sql *node = value_named(query, value);
    if (!value_is_plain(value))
        node = SQL(query->plan, value->column->type->reading, node);
    node->type = value->type;
    return node;
}

struct sql *value_stored(struct query *query, const struct value *value)
{
    /* Arrays compare only with those of the same element type. */
    return value->type == TYPE_ARRAY ? value_read(query, value) : value_named(query, value);
}

struct sql *scoped(const struct scope *scope, struct sql *node, enum type type)
{
    node->type = type;
    node->scope = scope->id;
    return sql_simplest(node, type == TYPE_BOOL ? "TRUE" : type == TYPE_INT ? "1" : "NULL");
}

bool subquery_affordable(const struct query *query, const struct scope *scope)
{
    return scope->subqueries && query->tables_left > 0 && query->nesting < MOST_NESTING && scope->loops < query->budget;
}
