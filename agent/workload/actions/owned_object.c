#include "agent/workload/actions/owned.h"
#include "agent/workload/actions/target.h"
#include "agent/workload/schema/value.h"

/* What all workers together may have on one table. MySQL allows 64 indexes, and a row must fit half a page. */
static const uint32_t most_on_a_table[OBJECT_KIND_COUNT] = {
    [OBJECT_COLUMN] = 16, [OBJECT_INDEX] = 24, [OBJECT_CHECK] = 12, [OBJECT_TRIGGER] = 8, [OBJECT_PARTITION] = 16};
/* Dropped columns count toward a server's limit too. */
enum { MOST_COLUMNS_EVER = 900 };
/* An owned column holds only values that every type of its kind can. */
enum { OWNED_DOMAIN = 10, MOST_PARTITION_KEY = 30000 };

static uint32_t share_of(const struct plan *plan, uint32_t limit)
{
    size_t workers = plan->workload->n_workers;
    return (uint32_t)(limit / workers) + ((plan->worker + plan->epoch) % workers < limit % workers);
}

/* One of the worker's objects of that kind, on `table` or if that is NULL on any. NULL if there is none. */
static struct object *pick_object(struct plan *plan, enum object_kind kind, const struct table *table)
{
    struct object *objects = plan_owner(plan)->objects, *fitting[MOST_OWNED_OBJECTS];
    size_t count = 0;
    for (size_t i = 0; i < MOST_OWNED_OBJECTS; i++)
        if (objects[i].table && objects[i].kind == kind && (!table || objects[i].table == table))
            fitting[count++] = &objects[i];
    return count ? fitting[rng_below(plan->rng, count)] : NULL;
}

static void name_object(struct plan *plan, struct object *object)
{
    owner_new_name(plan, object->kind, object->name);
    for (size_t i = 0; i < MOST_OWNED_TABLES; i++) {
        struct owned_table *slot = &plan_owner(plan)->tables[i];
        if (slot->table == object->table)
            ARENA_PUSH(slot->arena, slot, objects, arena_strdup(slot->arena, object->name));
    }
}

/* NULL if the worker has no room for it. */
static struct object *new_object(struct plan *plan, enum object_kind kind, const struct table *table)
{
    struct object *objects = plan_owner(plan)->objects, *free_slot = NULL;
    uint32_t alike = 0;
    for (size_t i = 0; i < MOST_OWNED_OBJECTS; i++) {
        alike += objects[i].table == table && objects[i].kind == kind;
        if (!objects[i].table)
            free_slot = &objects[i];
    }
    if (!free_slot || plan->workload->published || (!table->owned && alike >= share_of(plan, most_on_a_table[kind])))
        return NULL;
    *free_slot = (struct object){.table = table, .kind = kind};
    name_object(plan, free_slot);
    return free_slot;
}

/* A copy, since a later clause may take the object's slot. */
static struct sql *object_name(struct plan *plan, const struct object *object)
{
    return sql_word(plan, arena_strdup(plan->arena, object->name));
}

struct alteration {
    struct plan *plan;
    const struct table *table;
    struct sql *clauses;
    Operation effects; /* its `makes` and `drops` */
    bool copies;
};

static struct sql *add_column(struct alteration *alteration)
{
    struct plan *plan = alteration->plan;
    const struct table *table = alteration->table;
    struct owner *owner = plan_owner(plan);
    if (!table->owned && owner->columns_added >= share_of(plan, MOST_COLUMNS_EVER))
        return NULL;
    struct object *object = new_object(plan, OBJECT_COLUMN, table);
    if (!object)
        return NULL;
    owner->columns_added += !table->owned;
    object->type = column_type_draw(plan, false);
    struct column column = column_draw(plan, table, object->type);
    column.not_null &= column.default_value != NULL;
    column.name = arena_strdup(plan->arena, object->name);
    object->generated = plan_uses(plan, FEATURE_GENERATED_COLUMNS, 35) && plan_has(plan, FEATURE_TABLE_REWRITES) &&
                        column_draw_generation(plan, table, &column);
    alteration->copies |= object->generated && !column_is_virtual(plan, &column);
    plan_makes(plan, &alteration->effects, object->name);
    struct sql *definition = column_definition(plan, &column);
    return SQL(plan, "ADD COLUMN ~0~1", definition, plan->dialect->column_position(plan, table));
}

static struct sql *drop_object(struct alteration *alteration, struct object *object, const char *format)
{
    struct plan *plan = alteration->plan;
    if (!object)
        return NULL;
    plan_need(plan, object->name);
    plan_drops(plan, &alteration->effects, object->name);
    object->table = NULL;
    if (*object->index)
        plan_drops(plan, &alteration->effects, object->index);
    struct object *objects = plan_owner(plan)->objects;
    for (size_t i = 0; i < MOST_OWNED_OBJECTS; i++)
        if (g_str_equal(objects[i].name, object->index))
            objects[i].table = NULL;
    return SQL(plan, format, object_name(plan, object));
}

static struct sql *retype_column(struct alteration *alteration, struct object *column)
{
    struct plan *plan = alteration->plan;
    const struct column_type *type = column_type_draw(plan, false);
    column->type = type->type == column->type->type ? type : column->type;
    alteration->copies = true;
    plan_need(plan, column->name);
    return plan->dialect->change_column(plan, alteration->table, arena_strdup(plan->arena, column->name), column->type);
}

static struct sql *change_column(struct alteration *alteration)
{
    struct plan *plan = alteration->plan;
    struct object *column = pick_object(plan, OBJECT_COLUMN, alteration->table);
    if (column && !column->generated && !*column->index && plan_uses(plan, FEATURE_TABLE_REWRITES, 35))
        return retype_column(alteration, column);
    return drop_object(alteration, column, "DROP COLUMN ~0");
}

static struct sql *change_check(struct alteration *alteration)
{
    struct plan *plan = alteration->plan;
    struct object *check = pick_object(plan, OBJECT_CHECK, alteration->table);
    if (check)
        return drop_object(alteration, check, plan->dialect->drop_check);
    check = plan_uses(plan, FEATURE_CHECK_CONSTRAINTS, 60) ? new_object(plan, OBJECT_CHECK, alteration->table) : NULL;
    if (!check)
        return NULL;
    alteration->copies = true;
    plan_makes(plan, &alteration->effects, check->name);
    struct sql *condition = table_tautology(plan, alteration->table);
    return sql_feature(SQL(plan, "ADD CONSTRAINT ~0 CHECK (~1)", object_name(plan, check), condition),
                       FEATURE_CHECK_CONSTRAINTS);
}

static void add_clause(struct alteration *alteration, struct sql *clause)
{
    if (clause)
        sql_append_optional(alteration->plan, alteration->clauses, clause);
}

static const struct table *table_to_alter(struct plan *plan)
{
    const struct object *object = &plan_owner(plan)->objects[rng_below(plan->rng, MOST_OWNED_OBJECTS)];
    return object->table ? object->table : schema_pick_small(plan);
}

/* What goes comes first, so that no clause names what another one makes. */
bool owned_alter_table(struct plan *plan)
{
    const struct table *table = plan->workload->published ? NULL : table_to_alter(plan);
    if (!table)
        return false;
    struct alteration alteration = {plan, table, sql_list(plan, ", "), OPERATION__INIT};
    if (rng_percent(plan->rng, 55))
        add_clause(&alteration, change_column(&alteration));
    if (rng_percent(plan->rng, 25))
        add_clause(&alteration, change_check(&alteration));
    for (int i = 0; i < 2 && rng_percent(plan->rng, 45); i++)
        add_clause(&alteration, add_column(&alteration));
    if (!alteration.clauses->n_children || rng_percent(plan->rng, 15))
        add_clause(&alteration, plan->dialect->keep_shape(plan, table));
    if (!alteration.clauses->n_children)
        return false;
    Operation *alter = plan->dialect->alter_table(plan, table, alteration.clauses, alteration.copies);
    for (size_t i = 0; i < alteration.effects.n_makes; i++)
        plan_makes(plan, alter, alteration.effects.makes[i]);
    for (size_t i = 0; i < alteration.effects.n_drops; i++)
        plan_drops(plan, alter, alteration.effects.drops[i]);
    return true;
}

static bool is_ordinary(const struct column_type *type)
{
    return !type->large && type->type != TYPE_JSON && type->type != TYPE_ARRAY;
}

/* With the primary key in it, it holds whatever the data. */
static void make_unique(struct index *index, const struct table *table)
{
    const struct column *first = index->key.columns[0];
    if (!table->primary.n_columns || first->role != ROLE_DATA || !is_ordinary(first->type))
        return;
    *index = (struct index){.name = index->name, .key = {{first}, 1}, .unique = true, .plain = true};
    for (size_t i = 0; i < table->primary.n_columns; i++)
        index->key.columns[index->key.n_columns++] = table->primary.columns[i];
}

static struct index index_on_owned(struct plan *plan, struct object *object, const char *name)
{
    struct column *column = ARENA_NEW(plan->arena, struct column);
    *column =
        (struct column){.name = arena_strdup(plan->arena, object->name), .type = object->type, .domain = OWNED_DOMAIN};
    g_strlcpy(object->index, name, NAME_SIZE);
    plan_need(plan, object->name);
    return (struct index){.name = name, .key = {{column}, 1}, .plain = true};
}

bool owned_create_index(struct plan *plan)
{
    const struct table *table = plan_has(plan, FEATURE_INDEXES) ? table_to_alter(plan) : NULL;
    struct object *object = table ? new_object(plan, OBJECT_INDEX, table) : NULL;
    if (!object)
        return false;
    const char *name = arena_strdup(plan->arena, object->name);
    struct object *column = pick_object(plan, OBJECT_COLUMN, table);
    struct index index;
    if (column && !*column->index && is_ordinary(column->type) &&
        (!column->generated || plan->dialect->indexes_virtual_columns) && rng_percent(plan->rng, 50)) {
        index = index_on_owned(plan, column, name);
    } else {
        index = index_draw(plan, table, name);
        if (plan_uses(plan, FEATURE_UNIQUE_KEYS, 25))
            make_unique(&index, table);
    }
    bool online = !plan->in_transaction && plan_uses(plan, FEATURE_CONCURRENT_INDEX, 50);
    plan_makes(plan, plan->dialect->create_index(plan, table, &index, online), name);
    return true;
}

static bool drop_with(struct plan *plan, struct object *object,
                      Operation *(*drop)(struct plan *, const struct table *, const char *))
{
    if (!object)
        return false;
    plan_need(plan, object->name);
    plan_drops(plan, drop(plan, object->table, arena_strdup(plan->arena, object->name)), object->name);
    object->table = NULL;
    return true;
}

bool owned_drop_index(struct plan *plan)
{
    return drop_with(plan, pick_object(plan, OBJECT_INDEX, NULL), plan->dialect->drop_index);
}

bool owned_trigger(struct plan *plan)
{
    if (rng_percent(plan->rng, 70) &&
        drop_with(plan, pick_object(plan, OBJECT_TRIGGER, NULL), plan->dialect->drop_trigger))
        return true;
    const struct table *table = plan_has(plan, FEATURE_TRIGGERS) ? target_pick(plan, NULL) : NULL;
    struct object *object = table ? new_object(plan, OBJECT_TRIGGER, table) : NULL;
    if (object)
        plan_makes(plan, plan->dialect->create_trigger(plan, table, arena_strdup(plan->arena, object->name)),
                   object->name);
    return object;
}

static bool takes_partitions(const struct table *table)
{
    return table->takes_partitions;
}

bool owned_partition(struct plan *plan)
{
    if (rng_percent(plan->rng, 70) &&
        drop_with(plan, pick_object(plan, OBJECT_PARTITION, NULL), plan->dialect->drop_partition))
        return true;
    const struct table *table = target_pick(plan, takes_partitions);
    struct object *object = table ? new_object(plan, OBJECT_PARTITION, table) : NULL;
    if (!object)
        return false;
    size_t workers = plan->workload->n_workers;
    size_t turn = plan_owner(plan)->named[OBJECT_PARTITION] % (MOST_PARTITION_KEY / workers);
    uint32_t key = (uint32_t)(KEY_PARTS + plan->worker + workers * turn);
    const char *name = arena_strdup(plan->arena, object->name);
    plan_makes(plan, plan->dialect->add_partition(plan, table, name, key), name);

    struct sql *among = ids_condition(plan, "id", ids_draw(plan, table, 3));
    plan_need(plan, name);
    plan_statement(plan, SQL(plan, "UPDATE ~0 SET k = ~1 WHERE ~2 AND k = id % ~3", table_name(plan, table),
                             sql_printf(plan, "%u", key), among, sql_printf(plan, "%d", KEY_PARTS)));
    return true;
}

bool owned_use_column(struct plan *plan)
{
    const struct object *column = pick_object(plan, OBJECT_COLUMN, NULL);
    if (!column)
        return false;
    struct sql *among = ids_condition(plan, "id", ids_draw(plan, column->table, 6));
    struct sql *value = value_numbered(plan, column->type->type, rng_below(plan->rng, OWNED_DOMAIN));
    const char *format = column->generated || rng_percent(plan->rng, 20) ? "SELECT id, ~1 FROM ~0 WHERE ~3"
                                                                         : "UPDATE ~0 SET ~1 = ~2 WHERE ~3";
    plan_need(plan, column->name);
    plan_statement(plan, SQL(plan, format, table_name(plan, column->table), object_name(plan, column), value, among));
    return true;
}
