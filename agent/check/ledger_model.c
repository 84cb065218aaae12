#include "agent/check/ledger_model.h"

#include <inttypes.h>
#include <string.h>

struct value {
    int64_t number;
    uint32_t repeats;
    bool null;
};

struct column {
    char *name;
    struct value fallback; /* its default */
    GArray *values;        /* by key */
};

struct model {
    bool exists;
    bool outline;       /* it keeps no rows */
    GArray *present;    /* a bool for each key */
    GPtrArray *columns; /* of struct column, each as long as `present` */
};

static void column_free(void *pointer)
{
    struct column *column = pointer;
    g_free(column->name);
    g_array_unref(column->values);
    g_free(column);
}

static void add_column(struct model *model, const char *name, struct value fallback, GArray *values)
{
    struct column column = {g_strdup(name), fallback, values};
    g_ptr_array_add(model->columns, g_memdup2(&column, sizeof column));
}

static GArray *values_new(void)
{
    return g_array_new(false, true, sizeof(struct value));
}

struct model *model_new(void)
{
    struct model *model = g_new0(struct model, 1);
    model->present = g_array_new(false, true, sizeof(bool));
    model->columns = g_ptr_array_new_with_free_func(column_free);
    return model;
}

struct model *model_outline(const struct model *model)
{
    struct model *outline = model_new();
    outline->exists = model->exists;
    outline->outline = true;
    for (guint i = 0; i < model->columns->len; i++) {
        const struct column *column = model->columns->pdata[i];
        add_column(outline, column->name, column->fallback, values_new());
    }
    return outline;
}

struct model *model_copy(const struct model *model)
{
    struct model *copy = model_outline(model);
    copy->outline = false;
    guint size = model->present->len;
    g_array_append_vals(copy->present, model->present->data, size);
    for (guint i = 0; i < model->columns->len; i++) {
        const struct column *from = model->columns->pdata[i];
        g_array_append_vals(((struct column *)copy->columns->pdata[i])->values, from->values->data, size);
    }
    return copy;
}

void model_free(struct model *model)
{
    g_ptr_array_unref(model->columns);
    g_array_unref(model->present);
    g_free(model);
}

static struct column *column_named(const struct model *model, const char *name)
{
    for (guint i = 0; i < model->columns->len; i++) {
        struct column *column = model->columns->pdata[i];
        if (strcmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

static struct value *value_at(const struct column *column, int64_t key)
{
    return &g_array_index(column->values, struct value, key);
}

static bool has_row(const struct model *model, int64_t key)
{
    return key < model->present->len && g_array_index(model->present, bool, key);
}

static void set_present(struct model *model, int64_t key, bool present)
{
    if (key >= model->present->len) {
        g_array_set_size(model->present, (guint)key + 1);
        for (guint i = 0; i < model->columns->len; i++)
            g_array_set_size(((struct column *)model->columns->pdata[i])->values, (guint)key + 1);
    }
    g_array_index(model->present, bool, key) = present;
}

static struct value value_of(const Cell *cell, int64_t key)
{
    if (cell->null)
        return (struct value){.null = true};
    return (struct value){.number = (int64_t)((uint64_t)cell->number + (cell->plus_key ? (uint64_t)key : 0)),
                          .repeats = cell->repeats};
}

static bool same_value(struct value a, struct value b)
{
    return a.null == b.null && a.number == b.number && a.repeats == b.repeats;
}

static const KeyRange every_key = {.first = 0, .last = MODEL_MAX_KEYS - 1, .step = 1};

static bool valid_range(const KeyRange *keys)
{
    return !keys || (keys->first >= 0 && keys->last < MODEL_MAX_KEYS && keys->step > 0 && keys->step < MODEL_MAX_KEYS);
}

/* The part of a range that may hold rows. */
static KeyRange clipped(const struct model *model, const KeyRange *keys)
{
    KeyRange range = keys ? *keys : every_key;
    range.last = MIN(range.last, (int64_t)model->present->len - 1);
    return range;
}

static bool write_row(struct model *model, const Effect *effect, struct column *const *targets, int64_t key)
{
    bool changed = !has_row(model, key);
    if (changed) {
        set_present(model, key, true);
        for (guint i = 0; i < model->columns->len; i++) {
            const struct column *column = model->columns->pdata[i];
            *value_at(column, key) = column->fallback;
        }
    }
    for (size_t i = 0; i < effect->n_cells; i++) {
        struct value value = value_of(effect->cells[i], key);
        changed |= !same_value(value, *value_at(targets[i], key));
        *value_at(targets[i], key) = value;
    }
    return changed;
}

static enum applied write_rows(struct model *model, const Effect *effect)
{
    struct column *targets[MODEL_MAX_COLUMNS];
    for (size_t i = 0; i < effect->n_cells; i++)
        targets[i] = column_named(model, effect->cells[i]->column);
    bool inserts = effect->kind != EFFECT__KIND__UPDATE_ROWS;
    bool updates = effect->kind != EFFECT__KIND__INSERT_ROWS;
    if (inserts && !effect->keys)
        return REFUSED;
    KeyRange range = inserts && !model->outline ? *effect->keys : clipped(model, effect->keys);
    bool changed = false;
    for (int64_t key = range.first; key <= range.last; key += range.step) {
        if (has_row(model, key) ? updates : inserts)
            changed |= write_row(model, effect, targets, key);
    }
    return changed ? CHANGED : UNCHANGED;
}

static enum applied delete_rows(struct model *model, const Effect *effect)
{
    KeyRange range = clipped(model, effect->keys);
    bool changed = false;
    for (int64_t key = range.first; key <= range.last; key += range.step) {
        changed |= has_row(model, key);
        set_present(model, key, false);
    }
    return changed ? CHANGED : UNCHANGED;
}

/* The two ranges lie apart. The server refuses to move a row onto another, so that case never gets here. */
static enum applied move_rows(struct model *model, const Effect *effect)
{
    const KeyRange *keys = effect->keys;
    if (!keys || effect->shift < -keys->first || effect->shift >= MODEL_MAX_KEYS - MAX(keys->last, 0))
        return REFUSED;
    KeyRange range = clipped(model, keys);
    bool changed = false;
    for (int64_t key = range.first; key <= range.last; key += range.step) {
        if (!has_row(model, key))
            continue;
        set_present(model, key, false);
        set_present(model, key + effect->shift, true);
        for (guint i = 0; i < model->columns->len; i++)
            *value_at(model->columns->pdata[i], key + effect->shift) = *value_at(model->columns->pdata[i], key);
        changed = true;
    }
    return changed ? CHANGED : UNCHANGED;
}

static enum applied add_columns(struct model *model, const Effect *effect)
{
    for (size_t i = 0; i < effect->n_cells; i++) {
        struct value fallback = value_of(effect->cells[i], 0);
        GArray *values = values_new();
        for (guint key = 0; key < model->present->len; key++)
            g_array_append_val(values, fallback);
        add_column(model, effect->cells[i]->column, fallback, values);
    }
    model->exists = true;
    return CHANGED;
}

static enum applied drop_table(struct model *model)
{
    enum applied applied = model->exists ? CHANGED : UNCHANGED;
    g_ptr_array_set_size(model->columns, 0);
    g_array_set_size(model->present, 0);
    model->exists = false;
    return applied;
}

static bool fits(const struct model *model, const Effect *effect)
{
    bool creates = effect->kind == EFFECT__KIND__CREATE_TABLE;
    bool renames = effect->kind == EFFECT__KIND__RENAME_COLUMN;
    if (model->exists == creates || !valid_range(effect->keys) || effect->n_cells > MODEL_MAX_COLUMNS ||
        (renames && effect->n_cells != 2))
        return false;
    for (size_t i = 0; i < effect->n_cells; i++) {
        bool fresh = creates || effect->kind == EFFECT__KIND__ADD_COLUMNS || (renames && i == 1);
        if ((column_named(model, effect->cells[i]->column) == NULL) != fresh ||
            effect->cells[i]->repeats > MODEL_MAX_REPEATS)
            return false;
        for (size_t j = 0; j < i; j++)
            if (strcmp(effect->cells[i]->column, effect->cells[j]->column) == 0)
                return false;
    }
    return true;
}

enum applied model_apply(struct model *model, const Effect *effect)
{
    if (effect->kind == EFFECT__KIND__DROP_TABLE)
        return drop_table(model);
    if (!fits(model, effect))
        return REFUSED;
    switch (effect->kind) {
    case EFFECT__KIND__CREATE_TABLE:
    case EFFECT__KIND__ADD_COLUMNS:
        return add_columns(model, effect);
    case EFFECT__KIND__INSERT_ROWS:
    case EFFECT__KIND__UPSERT_ROWS:
    case EFFECT__KIND__UPDATE_ROWS:
        return write_rows(model, effect);
    case EFFECT__KIND__DELETE_ROWS:
        return delete_rows(model, effect);
    case EFFECT__KIND__MOVE_ROWS:
        return move_rows(model, effect);
    case EFFECT__KIND__DROP_COLUMNS:
        for (size_t i = 0; i < effect->n_cells; i++)
            g_ptr_array_remove(model->columns, column_named(model, effect->cells[i]->column));
        return CHANGED;
    case EFFECT__KIND__RENAME_COLUMN: {
        struct column *column = column_named(model, effect->cells[0]->column);
        g_free(column->name);
        column->name = g_strdup(effect->cells[1]->column);
        return CHANGED;
    }
    case EFFECT__KIND__SET_DEFAULTS:
        for (size_t i = 0; i < effect->n_cells; i++)
            column_named(model, effect->cells[i]->column)->fallback = value_of(effect->cells[i], 0);
        return CHANGED;
    default:
        return UNCHANGED;
    }
}

bool model_exists(const struct model *model)
{
    return model->exists;
}

bool model_has_columns(const struct model *model, char *const *names, size_t n_names, bool only)
{
    for (size_t i = 0; i < n_names; i++)
        if (!column_named(model, names[i]))
            return false;
    return model->exists && n_names <= MODEL_MAX_COLUMNS && (!only || n_names == model->columns->len);
}

const char *model_columns(const struct model *model, struct arena *arena)
{
    const char *text = model->exists ? "k" : "no table";
    for (guint i = 0; i < model->columns->len; i++)
        text = arena_printf(arena, "%s, %s", text, ((const struct column *)model->columns->pdata[i])->name);
    return text;
}

/* Appends the value and a NUL, and returns its length. */
static size_t append_value(GString *text, struct value value)
{
    char digits[24];
    size_t length = (size_t)g_snprintf(digits, sizeof digits, "%" PRId64, value.number);
    size_t start = text->len;
    if (value.repeats)
        digits[length++] = ',';
    for (uint32_t i = 0; i < MAX(value.repeats, 1); i++)
        g_string_append_len(text, digits, (gssize)length);
    g_string_append_c(text, '\0');
    return text->len - start - 1;
}

void model_rows(const struct model *model, const Audit *audit, void (*row)(void *context, const struct db_row *row),
                void *context)
{
    const struct column *sources[MODEL_MAX_COLUMNS + 1];
    const char *cells[MODEL_MAX_COLUMNS + 1];
    size_t lengths[MODEL_MAX_COLUMNS + 1];
    size_t count = audit->n_columns + 1;
    for (size_t i = 1; i < count; i++)
        sources[i] = column_named(model, audit->columns[i - 1]);
    if (!valid_range(audit->keys))
        return;
    g_autoptr(GString) text = g_string_new("");
    KeyRange range = clipped(model, audit->keys);
    for (int64_t key = range.first; key <= range.last; key += range.step) {
        if (!has_row(model, key))
            continue;
        g_string_truncate(text, 0);
        for (size_t i = 0; i < count; i++)
            lengths[i] = append_value(text, i ? *value_at(sources[i], key) : (struct value){.number = key});
        for (size_t i = 0, offset = 0; i < count; offset += lengths[i++] + 1)
            cells[i] = i && value_at(sources[i], key)->null ? NULL : text->str + offset;
        row(context, &(struct db_row){.n_columns = count, .cells = cells, .lengths = lengths});
    }
}
