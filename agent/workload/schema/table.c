/* Drawing a table. */
#include <string.h>

#include "agent/workload/query/query.h"
#include "agent/workload/schema/value.h"

const struct column_type *column_type_draw(struct plan *plan, bool with_large)
{
    const struct dialect *dialect = plan->dialect;
    uint32_t *weights = ARENA_ARRAY(plan->arena, uint32_t, dialect->n_column_types);
    for (size_t i = 0; i < dialect->n_column_types; i++) {
        const struct column_type *type = &dialect->column_types[i];
        if (plan_has(plan, type->feature) && plan_has_type(plan, type->type) && (with_large || !type->large) &&
            gate_open(&type->gate, plan->server))
            weights[i] = type->weight;
    }
    return &dialect->column_types[rng_weighted(plan->rng, weights, dialect->n_column_types)];
}

struct column column_draw(struct plan *plan, const struct table *table, const struct column_type *type)
{
    static const unsigned null_percents[] = {0, 10, 20, 20, 50};
    const uint32_t domains[] = {2, 3, 3, 5, 5, 10, 10, 50, CLAMP(table->rows, 2, 100)};
    struct column column = {.type = type, .domain = RNG_PICK(plan->rng, domains)};
    column.null_percent = RNG_PICK(plan->rng, null_percents);
    column.not_null = rng_percent(plan->rng, 20);
    column.edgy = type->edges && (type->large || plan_uses(plan, FEATURE_EDGE_VALUES, 45));
    if (!type->large && type->type != TYPE_JSON && (column.not_null || rng_percent(plan->rng, 20)))
        column.default_value = value_numbered(plan, type->type, rng_below(plan->rng, column.domain));
    return column;
}

struct column *table_pick_column(struct plan *plan, const struct table *table, bool (*accept)(const struct column *))
{
    size_t accepted[MOST_COLUMNS], count = 0;
    for (size_t i = 0; i < table->n_columns; i++)
        if (!accept || accept(&table->columns[i]))
            accepted[count++] = i;
    return count ? &table->columns[accepted[rng_below(plan->rng, count)]] : NULL;
}

const struct column *table_column_with(const struct table *table, enum role role)
{
    for (size_t i = 0; i < table->n_columns; i++)
        if (table->columns[i].role == role)
            return &table->columns[i];
    return NULL;
}

bool column_is_writable(const struct column *column)
{
    return column->role != ROLE_IDENTITY && column->role != ROLE_GENERATED;
}

bool column_is_virtual(const struct plan *plan, const struct column *column)
{
    return column->generation && column->generated_kind != plan->dialect->generated_kinds[0];
}

static struct sql *expression_without_text(struct plan *plan, const struct table *table, enum type type,
                                           bool with_foreign)
{
    struct table rest = {.name = table->name, .rows = table->rows};
    for (size_t i = 0; i < table->n_columns; i++)
        if (table->columns[i].type->type != TYPE_TEXT)
            ARENA_PUSH(plan->arena, &rest, columns, table->columns[i]);
    bool fewer[FEATURE_COUNT];
    const bool *features = plan->features;
    plan->features = memcpy(fewer, features, sizeof fewer);
    fewer[FEATURE_TEXT] = false;
    struct sql *expression = row_expression(plan, &rest, type == TYPE_TEXT ? TYPE_INT : type, with_foreign);
    plan->features = features;
    return type == TYPE_TEXT ? SQL(plan, plan->dialect->types[TYPE_TEXT].from_integer, expression) : expression;
}

static bool can_be_generated(const struct column_type *type)
{
    return !type->reading && (type->type == TYPE_INT || type->type == TYPE_TEXT || type->type == TYPE_BOOL);
}

bool column_draw_generation(struct plan *plan, const struct table *table, struct column *column)
{
    const struct column_type *type = column->type;
    if (!can_be_generated(type))
        return false;
    *column = (struct column){
        .name = column->name, .object = column->object, .type = type, .role = ROLE_GENERATED, .domain = 5};
    column->generated_kind = pick_word(plan->rng, plan->dialect->generated_kinds);
    bool with_foreign =
        plan->dialect->generates_from_foreign_keys && column->generated_kind != plan->dialect->generated_kinds[0];
    const struct column *foreign = with_foreign ? table_column_with(table, ROLE_FOREIGN) : NULL;
    struct sql *expression;
    if (foreign && type->type == TYPE_INT && rng_percent(plan->rng, 50)) /* so that the key's actions change it */
        expression = sql_printf(plan, rng_percent(plan->rng, 50) ? "(%s + 1)" : "COALESCE(%s, 0)", foreign->name);
    else if (plan->dialect->refuses_generated_text)
        expression = expression_without_text(plan, table, type->type, with_foreign);
    else
        expression = row_expression(plan, table, type->type, with_foreign);
    column->generation = value_fitted(plan, column, expression);
    return true;
}

static struct column *add_column(struct plan *plan, struct table *table, const char *name, struct column column)
{
    column.name = name ? name : arena_printf(plan->arena, "c%zu", table->n_columns);
    column.object = arena_printf(plan->arena, "%s.%s", table->name, column.name);
    table->columns[table->n_columns] = column;
    return &table->columns[table->n_columns++];
}

static struct column *add_integer(struct plan *plan, struct table *table, const char *name, enum role role,
                                  uint32_t domain)
{
    struct column column = {.type = plan->dialect->column_types, .role = role, .domain = domain, .keyed = true};
    column.not_null = role != ROLE_UNIQUE && role != ROLE_FOREIGN;
    column.null_percent = column.not_null ? 0 : 20;
    return add_column(plan, table, name, column);
}

static void add_index(struct plan *plan, struct table *table, struct index index)
{
    index.name = arena_printf(plan->arena, "%s_ix%zu", table->name, table->n_indexes);
    for (size_t i = 0; i < index.key.n_columns; i++)
        table->columns[index.key.columns[i] - table->columns].keyed = true;
    table->indexes[table->n_indexes++] = index;
}

static void add_plain_index(struct plan *plan, struct table *table, const struct column *column, bool unique)
{
    add_index(plan, table, (struct index){.key = {{column}, 1}, .unique = unique, .plain = true});
}

static void draw_primary_key(struct plan *plan, struct table *table, bool partitioned)
{
    const struct column *id = add_integer(plan, table, "id", ROLE_ID, table->rows);
    if (plan_uses(plan, FEATURE_KEYLESS_TABLES, partitioned ? 50 : 25))
        return;
    table->primary = (struct key){{id}, 1};
    table->descending = plan->dialect->descending_key && plan_uses(plan, FEATURE_DESCENDING_KEYS, 40);
    if (plan_uses(plan, FEATURE_COMPOSITE_KEYS, partitioned ? 60 : 20)) {
        const struct column *part = add_integer(plan, table, "k", ROLE_KEY_PART, KEY_PARTS);
        table->primary = rng_percent(plan->rng, 50) ? (struct key){{id, part}, 2} : (struct key){{part, id}, 2};
    } else if (plan->dialect->keys_generated_columns && !partitioned &&
               plan_uses(plan, FEATURE_GENERATED_COLUMNS, 15)) {
        struct column *derived = add_integer(plan, table, "g", ROLE_GENERATED, table->rows);
        derived->generation = sql_printf(plan, "id + %u", rng_below(plan->rng, 3));
        derived->generated_kind = plan->dialect->generated_kinds[0];
        table->primary = (struct key){{derived}, 1};
    }
}

static bool can_be_parent(const struct table *table)
{
    return table && !table->partitioning && !table->unlogged && !table->empty && table->primary.n_columns == 1 &&
           table->primary.columns[0]->role == ROLE_ID;
}

static void draw_foreign_key(struct plan *plan, struct table *table, struct table *parent)
{
    static const char *const yielding[] = {"CASCADE", "SET NULL"};
    static const char *const restricting[] = {"RESTRICT", "NO ACTION"};
    bool restricts = parent->rows > 20 && rng_percent(plan->rng, 25);
    struct column *column = add_integer(plan, table, NULL, ROLE_FOREIGN, restricts ? 1 : parent->rows);
    const char *const *actions = restricts ? restricting : yielding;
    const char *on_delete = actions[rng_below(plan->rng, 2)];
    if (!restricts && plan->dialect->sets_default_on_delete && rng_percent(plan->rng, 20))
        on_delete = "SET DEFAULT";
    column->foreign_actions =
        arena_printf(plan->arena, "ON DELETE %s ON UPDATE %s", on_delete, actions[rng_below(plan->rng, 2)]);
    column->parent = parent;
    parent->referenced = true;
    add_plain_index(plan, table, column, false);
}

static void draw_generated_column(struct plan *plan, struct table *table)
{
    const struct column_type *type = column_type_draw(plan, false);
    struct column drawn = {.type = can_be_generated(type) ? type : plan->dialect->column_types};
    column_draw_generation(plan, table, &drawn);
    const struct column *column = add_column(plan, table, NULL, drawn);
    if ((plan->dialect->indexes_virtual_columns || !column_is_virtual(plan, column)) &&
        plan_uses(plan, FEATURE_INDEXES, 50))
        add_index(plan, table, (struct index){.key = {{column}, 1}});
}

static void draw_special_columns(struct plan *plan, struct table *table, struct table *parent)
{
    if (!table->partitioning && plan_uses(plan, FEATURE_UNIQUE_KEYS, 35))
        add_plain_index(plan, table, add_integer(plan, table, NULL, ROLE_UNIQUE, table->rows), true);
    if (!table->partitioning && can_be_parent(parent) && plan_uses(plan, FEATURE_FOREIGN_KEYS, 60))
        draw_foreign_key(plan, table, parent);
    if (plan_uses(plan, FEATURE_IDENTITY, 35))
        add_integer(plan, table, NULL, ROLE_IDENTITY, table->rows);
    for (int i = 0; i < 2 && plan_uses(plan, FEATURE_GENERATED_COLUMNS, 45); i++)
        draw_generated_column(plan, table);
}

struct index index_draw(struct plan *plan, const struct table *table, const char *name)
{
    struct index index = {.name = name};
    size_t wanted = rng_percent(plan->rng, 55) ? 1 : 2 + rng_below(plan->rng, 2);
    for (int draw = 0; draw < 8 && index.key.n_columns < wanted; draw++) {
        const struct column *column = table_pick_column(plan, table, NULL);
        bool usable = plan->dialect->indexes_virtual_columns || !column_is_virtual(plan, column);
        for (size_t i = 0; i < index.key.n_columns; i++)
            usable &= index.key.columns[i] != column;
        /* These need an index of a special kind, which takes one column. */
        bool special = column->type->large || column->type->type == TYPE_JSON || column->type->type == TYPE_ARRAY;
        if (!usable || (special && index.key.n_columns > 0))
            continue;
        index.key.columns[index.key.n_columns++] = column;
        if (special)
            return index;
    }
    if (index.key.n_columns == 0)
        index.key = (struct key){{table->columns}, 1};
    return index;
}

struct table *table_draw(struct plan *plan, const struct table_request *request)
{
    struct table *table = ARENA_NEW(plan->arena, struct table);
    *table = (struct table){.name = arena_strdup(plan->arena, request->name),
                            .rows = MAX(request->rows, 1),
                            .empty = request->rows == 0,
                            .owned = request->owned,
                            .temporary = request->temporary,
                            .columns = ARENA_ARRAY(plan->arena, struct column, MOST_COLUMNS)};
    bool partitioned = !table->temporary && plan_uses(plan, FEATURE_PARTITIONS, 35);
    table->unlogged = !partitioned && !table->temporary && plan_uses(plan, FEATURE_UNLOGGED_TABLES, 25);
    draw_primary_key(plan, table, partitioned);
    for (uint32_t left = 2 + rng_below(plan->rng, 5); left > 0; left--) {
        const struct column_type *type = left == 1 ? plan->dialect->column_types : column_type_draw(plan, true);
        add_column(plan, table, NULL, column_draw(plan, table, type));
    }
    if (partitioned)
        plan->dialect->draw_partitions(plan, table);
    for (size_t i = 0; i < table->partition_key.n_columns; i++) {
        struct column *column = &table->columns[table->partition_key.columns[i] - table->columns];
        column->keyed = column->partitions = true;
    }
    draw_special_columns(plan, table, request->parent);

    bool found_by_id = table->primary.n_columns && table->primary.columns[0]->role == ROLE_ID;
    if (!found_by_id && (table->rows > 100 || plan_uses(plan, FEATURE_INDEXES, 50)))
        add_plain_index(plan, table, table->columns, false);
    for (int i = 0; i < 4 && !table->temporary && plan_uses(plan, FEATURE_INDEXES, table->rows > 50 ? 75 : 50); i++)
        add_index(plan, table, index_draw(plan, table, NULL));
    return table;
}
