#include "agent/check/row_sets.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { SHOWN_CELL_BYTES = 60, SHOWN_ROWS = 10 };

char *row_text(const struct db_row *row, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < row->n_columns; i++) {
        if (i)
            g_string_append_c(text, '|');
        if (!row->cells[i]) {
            g_string_append(text, "NULL");
            continue;
        }
        g_autofree char *valid = g_utf8_make_valid(row->cells[i], (gssize)MIN(row->lengths[i], SHOWN_CELL_BYTES));
        g_string_append(text, g_strdelimit(valid, "\r\n", ' '));
        if (row->lengths[i] > SHOWN_CELL_BYTES)
            g_string_append_printf(text, "... (%zu bytes)", row->lengths[i]);
    }
    return arena_strdup(arena, text->str);
}

uint64_t row_hash(const struct db_row *row)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < row->n_columns; i++)
        hash = row->cells[i] ? XXH3_64bits_withSeed(row->cells[i], row->lengths[i], hash)
                             : XXH3_64bits_withSeed("NULL", 4, ~hash);
    return hash;
}

void row_set_add(struct row_set *set, const struct db_row *row, struct arena *arena)
{
    ARENA_PUSH(arena, set, rows, ((struct hashed_row){row_hash(row), row_text(row, arena)}));
}

void row_collect(void *collector, const struct db_row *row)
{
    struct row_collector *to = collector;
    row_set_add(&to->set, row, to->arena);
}

static int by_hash(const void *left, const void *right)
{
    uint64_t a = ((const struct hashed_row *)left)->hash;
    uint64_t b = ((const struct hashed_row *)right)->hash;
    return (a > b) - (a < b);
}

static int by_text(const void *left, const void *right)
{
    return strverscmp(((const struct hashed_row *)left)->text, ((const struct hashed_row *)right)->text);
}

static void sort_rows(struct row_set *set, int (*order)(const void *, const void *))
{
    if (set->n_rows)
        qsort(set->rows, set->n_rows, sizeof *set->rows, order);
}

const char *row_set_lacking(struct row_set *set, struct row_set *other, struct arena *arena)
{
    struct row_set only = {0};
    sort_rows(set, by_hash);
    sort_rows(other, by_hash);
    for (size_t i = 0, j = 0; i < set->n_rows; i++) {
        while (j < other->n_rows && other->rows[j].hash < set->rows[i].hash)
            j++;
        if (j < other->n_rows && other->rows[j].hash == set->rows[i].hash)
            j++;
        else
            ARENA_PUSH(arena, &only, rows, set->rows[i]);
    }
    sort_rows(&only, by_text);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%zu rows, %zu of them only here", set->n_rows, only.n_rows);
    for (size_t i = 0; i < MIN(only.n_rows, SHOWN_ROWS); i++)
        g_string_append_printf(text, "\n%s", only.rows[i].text);
    return arena_strdup(arena, text->str);
}
