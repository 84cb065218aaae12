#include "agent/check/comparison_answer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

enum { SHOWN_ROWS = 10, SHOWN_CELL_BYTES = 60, KEPT_ROWS = 20000 };

struct kept_row {
    uint64_t hash;
    uint64_t count;
    char *shown;
};

static void free_kept_row(void *data)
{
    g_free(((struct kept_row *)data)->shown);
    g_free(data);
}

void query_answer_init(struct query_answer *answer, bool ordered)
{
    *answer = (struct query_answer){.ordered = ordered, .row = g_string_new(NULL)};
}

void query_answer_clear(struct query_answer *answer)
{
    g_string_free(answer->row, TRUE);
    if (answer->distinct) {
        g_hash_table_destroy(answer->distinct);
        g_string_free(answer->first_rows, TRUE);
    }
}

void query_answer_keep_rows(struct query_answer *answer)
{
    answer->distinct = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_kept_row);
    answer->first_rows = g_string_new(NULL);
}

/* With no zeros that do not count, and no sign on zero. */
static void append_decimal(GString *out, const char *text, size_t length)
{
    const char *end = text + length;
    bool negative = *text == '-';
    text += negative;
    if (memchr(text, '.', (size_t)(end - text)) && !memchr(text, 'e', (size_t)(end - text))) {
        while (end[-1] == '0')
            end--;
        end -= end[-1] == '.';
    }
    while (end - text > 1 && *text == '0' && g_ascii_isdigit(text[1]))
        text++;
    if (negative && !(end - text == 1 && *text == '0'))
        g_string_append_c(out, '-');
    g_string_append_len(out, text, end - text);
}

/* One plan may carry a value in single precision and another in double, so only the digits of the first count. */
static void append_float(GString *out, const char *text)
{
    double value = g_ascii_strtod(text, NULL);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    bool whole = fabs(value) < 1e15 && value == floor(value);
    g_ascii_formatd(digits, sizeof digits, whole ? "%.0f" : "%.6g", value);
    append_decimal(out, digits, strlen(digits));
}

/* JSON or an array, whose numbers lie outside its quoted strings. */
static void append_structure(GString *out, const char *text)
{
    bool quoted = false;
    while (*text) {
        size_t length = quoted ? 0 : strspn(text, "-0123456789.");
        if (length && g_ascii_isdigit(text[length - 1])) {
            append_decimal(out, text, length);
        } else {
            length = *text == '\\' && text[1] ? 2 : 1;
            quoted ^= *text == '"';
            g_string_append_len(out, text, (gssize)length);
        }
        text += length;
    }
}

/* The length follows the value, so that no two rows run together alike. */
static void append_cell(GString *out, const char *text, size_t length, enum db_kind kind)
{
    size_t start = out->len;
    if (text && kind == DB_NUMBER && length)
        append_decimal(out, text, length);
    else if (text && kind == DB_FLOAT)
        append_float(out, text);
    else if (text && (kind == DB_JSON || kind == DB_NUMBER_ARRAY))
        append_structure(out, text);
    else if (text)
        g_string_append_len(out, text, (gssize)length);
    uint32_t mark = text ? (uint32_t)(out->len - start) : UINT32_MAX;
    g_string_append_len(out, (const char *)&mark, sizeof mark);
}

static char *show_row(const struct db_row *row)
{
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < row->n_columns; i++) {
        if (i)
            g_string_append(out, " | ");
        if (!row->cells[i]) {
            g_string_append(out, "NULL");
            continue;
        }
        g_autofree char *text = g_utf8_make_valid(row->cells[i], (gssize)MIN(row->lengths[i], SHOWN_CELL_BYTES));
        g_string_append(out, g_strdelimit(text, "\r\n", ' '));
        if (row->lengths[i] > SHOWN_CELL_BYTES)
            g_string_append_printf(out, "... (%zu bytes)", row->lengths[i]);
    }
    return g_string_free(out, FALSE);
}

static void keep_row(struct query_answer *answer, const struct db_row *row, uint64_t hash)
{
    if (answer->n_rows <= SHOWN_ROWS) {
        g_autofree char *shown = show_row(row);
        g_string_append_printf(answer->first_rows, "\n%s", shown);
    }
    struct kept_row *kept = g_hash_table_lookup(answer->distinct, &hash);
    if (kept) {
        kept->count++;
    } else if (g_hash_table_size(answer->distinct) < KEPT_ROWS) {
        kept = g_new(struct kept_row, 1);
        *kept = (struct kept_row){hash, 1, show_row(row)};
        g_hash_table_add(answer->distinct, kept);
    }
}

void query_answer_add_row(void *context, const struct db_row *row)
{
    struct query_answer *answer = context;
    g_string_truncate(answer->row, 0);
    for (size_t i = 0; i < row->n_columns; i++)
        append_cell(answer->row, row->cells[i], row->lengths[i], row->kinds[i]);
    uint64_t hash = XXH3_64bits(answer->row->str, answer->row->len);
    answer->digest = answer->ordered ? XXH3_64bits_withSeed(&hash, sizeof hash, answer->digest) : answer->digest + hash;
    answer->n_rows++;
    if (answer->distinct)
        keep_row(answer, row, hash);
}

void query_answer_add_count(struct query_answer *answer, uint64_t count)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, count);
    query_answer_add_row(
        answer, &(struct db_row){1, (const char *[]){text}, (size_t[]){strlen(text)}, (enum db_kind[]){DB_NUMBER}});
}

bool query_answers_equal(const struct query_answer *a, const struct query_answer *b)
{
    return a->n_rows == b->n_rows && a->digest == b->digest;
}

char *query_answer_describe(const struct query_answer *answer, struct arena *arena)
{
    return arena_printf(arena, "%" PRIu64 " row%s%s%s", answer->n_rows, answer->n_rows == 1 ? "" : "s",
                        answer->first_rows->str, answer->n_rows > SHOWN_ROWS ? "\n..." : "");
}

char *query_answer_surplus(const struct query_answer *a, const struct query_answer *b, struct arena *arena)
{
    if (g_hash_table_size(b->distinct) == KEPT_ROWS)
        return NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    size_t shown = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, a->distinct);
    for (void *key; shown < SHOWN_ROWS && g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct kept_row *row = key;
        const struct kept_row *other = g_hash_table_lookup(b->distinct, row);
        uint64_t matched = other ? other->count : 0;
        if (row->count <= matched)
            continue;
        g_string_append_printf(out, "%s%s", shown++ ? "\n" : "", row->shown);
        if (row->count - matched > 1)
            g_string_append_printf(out, " (%" PRIu64 " times)", row->count - matched);
    }
    return shown ? arena_strdup(arena, out->str) : NULL;
}
