/* DDL on a ledger table's columns and indexes, each with its effect. */

#include "agent/workload/watched/ledger_table.h"
#include "common/message.h"

const struct ledger_ddl *ledger_ddl_of(const struct plan *plan)
{
    return on_postgres(plan, 0) ? &postgres_ledger_ddl : &mysql_ledger_ddl;
}

const char *ledger_definition(struct plan *plan, const struct ledger_column *column)
{
    const char *fallback = column->fallback ? arena_printf(plan->arena, " DEFAULT '%u'", column->fallback) : "";
    return arena_printf(plan->arena, "%s %s%s%s", column->name, column->type,
                        column->holds == HOLDS_NUMBER ? " NOT NULL" : "", fallback);
}

Operation *ledger_keeps(struct plan *plan, Operation *operation, const struct ledger_table *table,
                        const struct ledger_column *column)
{
    Effect *effect = add_effect(plan, watch_table(plan, operation, table->name), EFFECT__KIND__REWRITE);
    if (column)
        add_cell(plan, effect, column->name);
    return operation;
}

static void draw_name(struct ledger_table *table, struct ledger_column *column)
{
    g_snprintf(column->name, sizeof column->name, "%c%u", "nosx"[column->holds], ++table->names);
}

static const char *draw_type(struct plan *plan, enum holds holds)
{
    const char *const *types = ledger_ddl_of(plan)->types[holds];
    return types[rng_below(plan->rng, g_strv_length((char **)types))];
}

static uint32_t draw_default(struct plan *plan, enum holds holds)
{
    bool has = holds == HOLDS_NUMBER || (holds != HOLDS_WIDE && rng_percent(plan->rng, 50));
    return has ? (uint32_t)rng_between(plan->rng, 1, LARGEST_NUMBER) : 0;
}

/* Few enough long columns that a row fits a page in every row format. */
static struct ledger_column *append_column(struct plan *plan, struct ledger_table *table)
{
    struct ledger_layout *layout = &table->layout;
    size_t counts[HOLDS_COUNT] = {0};
    for (size_t i = 0; i < layout->n_columns; i++)
        counts[layout->columns[i].holds]++;
    const uint32_t weights[] = {3, 4, counts[HOLDS_SHORT] < 3 ? 3 : 0,
                                counts[HOLDS_WIDE] < 2 && plan_has(plan, FEATURE_LARGE_VALUES) ? 4 : 0};
    struct ledger_column *column = &layout->columns[layout->n_columns++];
    *column = (struct ledger_column){.holds = (enum holds)rng_weighted(plan->rng, LIST_OF(weights))};
    draw_name(table, column);
    column->type = draw_type(plan, column->holds);
    column->fallback = draw_default(plan, column->holds);
    return column;
}

static void add_default(struct plan *plan, Effect *effect, const struct ledger_column *column)
{
    Cell *cell = add_cell(plan, effect, column->name);
    cell->null = !column->fallback;
    cell->number = column->fallback;
}

static void widen_from(struct plan *plan, const struct ledger_table *table, uint32_t names_before)
{
    const struct ledger_ddl *ddl = ledger_ddl_of(plan);
    for (size_t i = 0; ddl->widen && i < table->layout.n_columns; i++) {
        const struct ledger_column *column = &table->layout.columns[i];
        if (column->holds == HOLDS_WIDE && g_ascii_strtoull(column->name + 1, NULL, 10) > names_before)
            ddl->widen(plan, table, column);
    }
}

void ledger_create(struct plan *plan, struct ledger_table *table)
{
    const struct ledger_ddl *ddl = ledger_ddl_of(plan);
    Watched *watched = MESSAGE_NEW(plan->arena, watched);
    Effect *effect = add_effect(plan, watched, EFFECT__KIND__CREATE_TABLE);
    watched->table = arena_strdup(plan->arena, table->name);
    table->layout.n_columns = 0;
    size_t count = (size_t)rng_between(plan->rng, 1, MOST_LEDGER_COLUMNS - 2);
    size_t key_place = rng_percent(plan->rng, 70) ? 0 : rng_below(plan->rng, count);
    const char *columns = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct ledger_column *column = append_column(plan, table);
        add_default(plan, effect, column);
        if (i == key_place)
            columns = joined(plan, columns, "k integer NOT NULL");
        columns = joined(plan, columns, ledger_definition(plan, column));
    }
    columns = joined(plan, columns, ddl->primary_key(plan));
    create_table(plan, table->name, columns, ddl->table_options(plan), table->n_partitions)->watched = watched;
    widen_from(plan, table, 0);
}

/* One statement's clauses each take other columns, since the servers differ on how two on the same one combine. */
struct clause_maker {
    struct plan *plan;
    struct ledger_table *table;
    struct alteration alteration;
    size_t n_untouched; /* the layout's first columns */
};

static struct ledger_column *take_column(struct clause_maker *maker)
{
    struct ledger_column *columns = maker->table->layout.columns;
    struct ledger_column *drawn = &columns[rng_below(maker->plan->rng, maker->n_untouched)];
    struct ledger_column *last = &columns[--maker->n_untouched];
    struct ledger_column taken = *drawn;
    *drawn = *last;
    *last = taken;
    return last;
}

static Effect *clause_effect(struct clause_maker *maker, Effect__Kind kind)
{
    return add_effect(maker->plan, maker->alteration.watched, kind);
}

G_GNUC_PRINTF(2, 3) static void add_clause(struct clause_maker *maker, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    maker->alteration.clauses =
        joined(maker->plan, maker->alteration.clauses, arena_vprintf(maker->plan->arena, format, args));
    va_end(args);
}

static const char *draw_position(struct clause_maker *maker)
{
    const struct ledger_column *neighbour =
        maker->n_untouched > 1 && rng_percent(maker->plan->rng, 50) ? take_column(maker) : NULL;
    if (neighbour)
        add_cell(maker->plan, clause_effect(maker, EFFECT__KIND__REWRITE), neighbour->name);
    return ledger_ddl_of(maker->plan)->position(maker->plan, neighbour);
}

static void add_column(struct clause_maker *maker)
{
    const char *position = draw_position(maker);
    const struct ledger_column *column = append_column(maker->plan, maker->table);
    add_default(maker->plan, clause_effect(maker, EFFECT__KIND__ADD_COLUMNS), column);
    add_clause(maker, "ADD COLUMN %s%s", ledger_definition(maker->plan, column), position);
}

static void rename_to(struct clause_maker *maker, struct ledger_column *column, const char *name)
{
    Effect *effect = clause_effect(maker, EFFECT__KIND__RENAME_COLUMN);
    add_cell(maker->plan, effect, column->name);
    add_cell(maker->plan, effect, name);
    add_clause(maker, "RENAME COLUMN %s TO %s", column->name, name);
    g_strlcpy(column->name, name, sizeof column->name);
}

/* Another column may take over the name that a clause has set free. */
static void reuse_name(struct clause_maker *maker, struct ledger_column freed)
{
    if (!ledger_ddl_of(maker->plan)->renames_among_clauses || !maker->n_untouched || !rng_percent(maker->plan->rng, 40))
        return;
    struct ledger_column *heir = take_column(maker);
    if (heir->holds == freed.holds)
        rename_to(maker, heir, freed.name);
}

static void drop_column(struct clause_maker *maker)
{
    struct ledger_layout *layout = &maker->table->layout;
    struct ledger_column *column = take_column(maker);
    struct ledger_column dropped = *column;
    add_cell(maker->plan, clause_effect(maker, EFFECT__KIND__DROP_COLUMNS), column->name);
    add_clause(maker, "DROP COLUMN %s", column->name);
    *column = layout->columns[--layout->n_columns];
    reuse_name(maker, dropped);
}

static void rename_column(struct clause_maker *maker)
{
    struct ledger_column *column = take_column(maker);
    struct ledger_column before = *column, after = *column;
    draw_name(maker->table, &after);
    rename_to(maker, column, after.name);
    reuse_name(maker, before);
}

/* The default is stated again, as some servers need. */
static void change_type(struct clause_maker *maker, struct ledger_column *column, const char *position)
{
    if (!*position || rng_percent(maker->plan->rng, 40))
        column->type = draw_type(maker->plan, column->holds);
    maker->alteration.copies = true;
    add_default(maker->plan, clause_effect(maker, EFFECT__KIND__SET_DEFAULTS), column);
    add_clause(maker, "%s", ledger_ddl_of(maker->plan)->retype(maker->plan, column, position));
}

/* Also moves it, where columns have positions. */
static void retype_column(struct clause_maker *maker)
{
    const char *position = draw_position(maker);
    change_type(maker, take_column(maker), position);
}

static void set_default(struct clause_maker *maker)
{
    struct ledger_column *column = take_column(maker);
    if (column->holds == HOLDS_WIDE) { /* MySQL lets it have none */
        change_type(maker, column, "");
        return;
    }
    column->fallback = draw_default(maker->plan, column->holds);
    add_default(maker->plan, clause_effect(maker, EFFECT__KIND__SET_DEFAULTS), column);
    add_clause(maker, "ALTER COLUMN %s SET DEFAULT %s", column->name,
               column->fallback ? arena_printf(maker->plan->arena, "'%u'", column->fallback) : "NULL");
}

static struct clause_maker start_alter(struct plan *plan, struct ledger_table *table)
{
    struct clause_maker maker = {plan, table, {.watched = MESSAGE_NEW(plan->arena, watched)}, table->layout.n_columns};
    maker.alteration.watched->table = arena_strdup(plan->arena, table->name);
    return maker;
}

static void finish_alter(const struct clause_maker *maker, const char *algorithm)
{
    plan_sql(maker->plan, "ALTER TABLE %s %s%s", maker->table->name, maker->alteration.clauses, algorithm)->watched =
        maker->alteration.watched;
}

void ledger_alter(struct plan *plan, struct ledger_table *table)
{
    static void (*const clauses[])(struct clause_maker *) = {add_column, drop_column, rename_column, retype_column,
                                                             set_default};
    const struct ledger_ddl *ddl = ledger_ddl_of(plan);
    uint32_t names_before = table->names;
    struct clause_maker maker = start_alter(plan, table);
    int64_t count = rng_percent(plan->rng, 55) ? 1 : rng_between(plan->rng, 2, 4);
    for (int64_t i = 0; i < count && maker.n_untouched; i++) {
        size_t n_columns = table->layout.n_columns;
        const uint32_t weights[] = {n_columns < MOST_LEDGER_COLUMNS ? 6 : 0, n_columns > 1 ? 6 : 0,
                                    count == 1 || ddl->renames_among_clauses ? 2 : 0,
                                    plan_has(plan, FEATURE_TABLE_REWRITES) ? 2 : 0, 1};
        clauses[rng_weighted(plan->rng, LIST_OF(weights))](&maker);
    }
    finish_alter(&maker, ddl->algorithm(plan, &maker.alteration));
    widen_from(plan, table, names_before);
}

void ledger_alter_often(struct plan *plan, struct ledger_table *table)
{
    bool far = rng_percent(plan->rng, 50);
    int64_t width = rng_between(plan->rng, far ? 35 : 1, 50);
    for (int64_t round = far ? 30 : rng_between(plan->rng, 2, 10); round > 0; round--) {
        struct clause_maker adding = start_alter(plan, table), dropping = start_alter(plan, table);
        Effect *added = clause_effect(&adding, EFFECT__KIND__ADD_COLUMNS);
        Effect *dropped = clause_effect(&dropping, EFFECT__KIND__DROP_COLUMNS);
        for (int64_t i = 0; i < width; i++) {
            struct ledger_column column = {.holds = HOLDS_NULLABLE};
            draw_name(table, &column);
            add_default(plan, added, &column);
            add_cell(plan, dropped, column.name);
            add_clause(&adding, "ADD COLUMN %s smallint", column.name);
            add_clause(&dropping, "DROP COLUMN %s", column.name);
        }
        finish_alter(&adding, "");
        finish_alter(&dropping, "");
    }
}

void ledger_toggle_index(struct plan *plan, struct ledger_table *table)
{
    const struct ledger_ddl *ddl = ledger_ddl_of(plan);
    struct ledger_layout *layout = &table->layout;
    size_t n_indexes = 0;
    for (size_t i = 0; i < layout->n_columns; i++)
        n_indexes += layout->columns[i].index != 0;
    struct ledger_column *column = &layout->columns[rng_below(plan->rng, layout->n_columns)];
    if (column->index) {
        ledger_keeps(plan, ddl->drop_index(plan, table, column), table, NULL);
        column->index = 0;
    } else if (column->holds != HOLDS_WIDE && n_indexes < MOST_LEDGER_INDEXES) {
        column->index = ++table->names;
        ledger_keeps(plan, ddl->create_index(plan, table, column), table, column);
    }
}
