/* Statements that write and read a ledger table's rows, each with its effect. */
#include <inttypes.h>

#include "agent/workload/watched/ledger_table.h"
#include "common/message.h"

enum { MOST_LISTED_ROWS = 6 };

static int32_t count_of(const KeyRange *keys)
{
    return (int32_t)((keys->last - keys->first) / keys->step + 1);
}

static KeyRange *range_new(struct plan *plan, int64_t first, int64_t step, int64_t count)
{
    KeyRange *keys = MESSAGE_NEW(plan->arena, key_range);
    keys->first = first;
    keys->step = step;
    keys->last = first + step * (count - 1);
    return keys;
}

static KeyRange *draw_keys(struct plan *plan, const struct ledger_table *table, bool bulk)
{
    int64_t step = rng_percent(plan->rng, bulk ? 40 : 75) ? 1 : rng_between(plan->rng, 2, 4);
    int64_t most = table->span / step;
    int64_t count = bulk ? rng_between(plan->rng, most / 2, most) : rng_between(plan->rng, 1, MOST_LISTED_ROWS);
    return range_new(plan, rng_between(plan->rng, 0, table->span - 1 - step * (count - 1)), step, count);
}

static const char *condition(struct plan *plan, const KeyRange *keys)
{
    if (keys->first == keys->last)
        return arena_printf(plan->arena, "k = %" PRId64, keys->first);
    const char *key = rng_percent(plan->rng, 90) ? "k" : "k + 0";
    const char *between =
        arena_printf(plan->arena, "%s BETWEEN %" PRId64 " AND %" PRId64, key, keys->first, keys->last);
    if (keys->step == 1)
        return between;
    return arena_printf(plan->arena, "%s AND k %% %" PRId64 " = %" PRId64, between, keys->step,
                        keys->first % keys->step);
}

static const char *series(struct plan *plan, const KeyRange *keys)
{
    return arena_printf(plan->arena, spelling_of(plan)->series, (int)keys->first, (int)keys->step, count_of(keys));
}

Cell *add_cell(struct plan *plan, Effect *effect, const char *column)
{
    Cell *cell = MESSAGE_NEW(plan->arena, cell);
    cell->column = arena_strdup(plan->arena, column);
    ARENA_PUSH(plan->arena, effect, cells, cell);
    return cell;
}

static void draw_cell(struct plan *plan, Effect *effect, const struct ledger_column *column)
{
    Cell *cell = add_cell(plan, effect, column->name);
    cell->null = column->holds != HOLDS_NUMBER && rng_percent(plan->rng, 15);
    cell->number = rng_between(plan->rng, 1, rng_percent(plan->rng, 70) ? LARGEST_NUMBER : 100);
    cell->plus_key = rng_percent(plan->rng, 70);
    if (column->holds == HOLDS_WIDE && count_of(effect->keys) <= MOST_LISTED_ROWS && rng_percent(plan->rng, 30))
        cell->repeats = (uint32_t)rng_between(plan->rng, 300, 3000);
    else if (column->holds >= HOLDS_SHORT)
        cell->repeats = (uint32_t)rng_between(plan->rng, 1, SHORT_REPEATS);
}

/* An effect on `keys` that gives values to at least one column, and to each other with the odds `percent`. */
static Effect *draw_effect(struct plan *plan, const struct ledger_table *table, Effect__Kind kind, KeyRange *keys,
                           unsigned percent)
{
    Effect *effect = MESSAGE_NEW(plan->arena, effect);
    effect->kind = kind;
    effect->keys = keys;
    size_t certain = rng_below(plan->rng, table->layout.n_columns);
    for (size_t i = 0; i < table->layout.n_columns; i++)
        if (i == certain || rng_percent(plan->rng, percent))
            draw_cell(plan, effect, &table->layout.columns[i]);
    return effect;
}

static const char *value_sql(struct plan *plan, const Cell *cell, const char *key)
{
    if (cell->null)
        return "NULL";
    const char *number = arena_printf(plan->arena, "%" PRId64 "%s%s", cell->number, cell->plus_key ? " + " : "",
                                      cell->plus_key ? key : "");
    return cell->repeats ? arena_printf(plan->arena, "repeat(concat(%s, ','), %u)", number, cell->repeats) : number;
}

static const char *column_list(struct plan *plan, const Effect *effect)
{
    const char *list = "k";
    for (size_t i = 0; i < effect->n_cells; i++)
        list = joined(plan, list, effect->cells[i]->column);
    return list;
}

static const char *value_list(struct plan *plan, const Effect *effect, const char *key)
{
    const char *list = key;
    for (size_t i = 0; i < effect->n_cells; i++)
        list = joined(plan, list, value_sql(plan, effect->cells[i], key));
    return list;
}

/* With no `key`, to the values that an upsert proposed. */
static const char *assignments(struct plan *plan, const Effect *effect, const char *key)
{
    const char *list = NULL;
    for (size_t i = 0; i < effect->n_cells; i++) {
        const Cell *cell = effect->cells[i];
        const char *value =
            key ? value_sql(plan, cell, key) : arena_printf(plan->arena, spelling_of(plan)->proposed, cell->column);
        list = joined(plan, list, arena_printf(plan->arena, "%s = %s", cell->column, value));
    }
    return list;
}

static const char *rows_sql(struct plan *plan, const Effect *effect)
{
    const KeyRange *keys = effect->keys;
    if (count_of(keys) > MOST_LISTED_ROWS)
        return arena_printf(plan->arena, "SELECT %s FROM %s", value_list(plan, effect, "s.k"), series(plan, keys));
    const char *rows = NULL;
    for (int64_t key = keys->first; key <= keys->last; key += keys->step)
        rows = joined(
            plan, rows,
            arena_printf(plan->arena, "(%s)", value_list(plan, effect, arena_printf(plan->arena, "%" PRId64, key))));
    return arena_printf(plan->arena, "VALUES %s", rows);
}

static Operation *has_effect(struct plan *plan, Operation *operation, const struct ledger_table *table, Effect *effect)
{
    Watched *watched = operation->watched ? operation->watched : watch_table(plan, operation, table->name);
    ARENA_PUSH(plan->arena, watched, effects, effect);
    return operation;
}

static Operation *deletes(struct plan *plan, Operation *operation, const struct ledger_table *table, KeyRange *keys)
{
    add_effect(plan, watch_table(plan, operation, table->name), EFFECT__KIND__DELETE_ROWS)->keys = keys;
    return operation;
}

static void delete_rows(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    deletes(plan, plan_sql(plan, "DELETE FROM %s WHERE %s", table->name, condition(plan, keys)), table, keys);
}

/* The server reads the rows from a program that needs no input. */
static Operation *copy_rows(struct plan *plan, const struct ledger_table *table, Effect *effect)
{
    const KeyRange *keys = effect->keys;
    effect->n_cells = 0;
    return plan_sql(plan, "COPY %s (k) FROM PROGRAM 'seq %" PRId64 " %" PRId64 " %" PRId64 "'", table->name,
                    keys->first, keys->step, keys->last);
}

/* Into keys that were just emptied. */
static void insert_fresh(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    Effect *effect = draw_effect(plan, table, EFFECT__KIND__INSERT_ROWS, keys, 80);
    Operation *insert =
        count_of(keys) > MOST_LISTED_ROWS && on_postgres(plan, 0) && plan_uses(plan, FEATURE_COPY, 60)
            ? copy_rows(plan, table, effect)
            : plan_sql(plan, "INSERT INTO %s (%s) %s", table->name, column_list(plan, effect), rows_sql(plan, effect));
    plan_allows(plan, has_effect(plan, insert, table, effect), spelling_of(plan)->duplicate_key);
}

static void reinsert_rows(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    delete_rows(plan, table, keys);
    insert_fresh(plan, table, keys);
}

static void insert_missing(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    Effect *effect = draw_effect(plan, table, EFFECT__KIND__INSERT_ROWS, keys, 70);
    has_effect(plan,
               plan_sql(plan, spelling_of(plan)->insert_missing, table->name, column_list(plan, effect),
                        rows_sql(plan, effect)),
               table, effect);
}

static void upsert_rows(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    Effect *effect = draw_effect(plan, table, EFFECT__KIND__UPSERT_ROWS, keys, 50);
    const char *columns = column_list(plan, effect);
    Operation *operation;
    if (on_postgres(plan, 150000) && plan_uses(plan, FEATURE_MERGE, 40))
        operation = plan_sql(plan,
                             "MERGE INTO %s AS t USING %s ON t.k = s.k WHEN MATCHED THEN UPDATE SET %s"
                             " WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
                             table->name, series(plan, keys), assignments(plan, effect, "s.k"), columns,
                             value_list(plan, effect, "s.k"));
    else if (!on_postgres(plan, 0) && rng_percent(plan->rng, 40))
        operation = deletes(
            plan, plan_sql(plan, "REPLACE INTO %s (%s) %s", table->name, columns, rows_sql(plan, effect)), table, keys);
    else
        operation = plan_sql(plan, spelling_of(plan)->upsert, table->name, columns, rows_sql(plan, effect),
                             assignments(plan, effect, NULL));
    has_effect(plan, operation, table, effect);
}

static void update_rows(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    Effect *effect = draw_effect(plan, table, EFFECT__KIND__UPDATE_ROWS, keys, 15);
    has_effect(
        plan,
        plan_sql(plan, "UPDATE %s SET %s WHERE %s", table->name, assignments(plan, effect, "k"), condition(plan, keys)),
        table, effect);
}

static void move_rows(struct plan *plan, const struct ledger_table *table, KeyRange *keys)
{
    int64_t length = keys->last - keys->first + 1;
    int64_t shift = keys->first >= length ? -length : length;
    if (keys->last + shift >= table->span) {
        update_rows(plan, table, keys);
        return;
    }
    delete_rows(plan, table, range_new(plan, keys->first + shift, keys->step, count_of(keys)));
    Operation *update =
        plan_sql(plan, "UPDATE %s SET k = k + %" PRId64 " WHERE %s", table->name, shift, condition(plan, keys));
    Effect *effect = add_effect(plan, watch_table(plan, update, table->name), EFFECT__KIND__MOVE_ROWS);
    effect->keys = keys;
    effect->shift = shift;
    plan_allows(plan, update, spelling_of(plan)->duplicate_key);
}

void ledger_write(struct plan *plan, const struct ledger_table *table, bool bulk)
{
    static void (*const writes[])(struct plan *, const struct ledger_table *, KeyRange *) = {
        update_rows, delete_rows, reinsert_rows, insert_missing, upsert_rows, move_rows};
    const uint32_t weights[] = {bulk ? 15 : 45,
                                bulk ? 40 : 8,
                                10,
                                12,
                                plan_has(plan, FEATURE_UPSERT) ? 15 : 0,
                                plan_has(plan, FEATURE_KEY_UPDATES) ? 4 : 0};
    size_t chosen = rng_weighted(plan->rng, LIST_OF(weights));
    writes[chosen](plan, table, draw_keys(plan, table, bulk));
}

void ledger_fill(struct plan *plan, const struct ledger_table *table)
{
    insert_fresh(plan, table, range_new(plan, 0, 1, rng_between(plan->rng, table->span * 3 / 4, table->span)));
}

void ledger_thin_out(struct plan *plan, const struct ledger_table *table)
{
    int64_t step = rng_between(plan->rng, 2, 3);
    insert_missing(plan, table, range_new(plan, 0, 1, table->span));
    delete_rows(plan, table, range_new(plan, rng_below(plan->rng, 2), step, table->span / step));
}

void ledger_truncate(struct plan *plan, const struct ledger_table *table)
{
    deletes(plan, plan_sql(plan, "TRUNCATE TABLE %s", table->name), table, NULL);
}

void ledger_read(struct plan *plan, const struct ledger_table *table, bool whole)
{
    const struct ledger_layout *layout = &table->layout;
    const struct ledger_column *only = &layout->columns[rng_below(plan->rng, layout->n_columns)];
    /* An index that holds all that is asked for answers alone. */
    bool by_index = !whole && only->index && rng_percent(plan->rng, 60);
    Audit *audit = MESSAGE_NEW(plan->arena, audit);
    const char *columns = "k";
    for (const struct ledger_column *column = layout->columns; column < layout->columns + layout->n_columns; column++) {
        if (by_index && column != only)
            continue;
        ARENA_PUSH(plan->arena, audit, columns, arena_strdup(plan->arena, column->name));
        columns = joined(plan, columns, column->name);
    }
    const char *rest = "";
    if (!whole && (!by_index || table->span > 500)) {
        audit->keys = range_new(plan, rng_below(plan->rng, (size_t)table->span), 1, rng_between(plan->rng, 5, 30));
        rest = arena_printf(plan->arena, " WHERE %s", condition(plan, audit->keys));
    }
    Operation *query = plan_sql(plan, "SELECT %s FROM %s%s%s%s", columns, table->name, rest,
                                by_index ? " ORDER BY " : "", by_index ? only->name : "");
    watch_table(plan, query, table->name)->audit = audit;
}
