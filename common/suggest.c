#include "common/suggest.h"

#include <string.h>

#include "common/words.h"

enum { LONGEST_WORD = 80, LONGEST_LIST = 16 };

/* Edits between two words, where a swap of neighbours is one. */
static size_t distance(const char *a, const char *b)
{
    size_t length_a = strnlen(a, LONGEST_WORD), length_b = strnlen(b, LONGEST_WORD);
    unsigned char edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= length_a; i++)
        for (size_t j = 0; j <= length_b; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = edits[i - 1][j - 1] + (letter_folded(a[i - 1]) == letter_folded(b[j - 1]) ? 0U : 1U);
                best = MIN(best, MIN(edits[i - 1][j], edits[i][j - 1]) + 1U);
            }
            if (i > 1 && j > 1 && letter_folded(a[i - 1]) == letter_folded(b[j - 2]) &&
                letter_folded(a[i - 2]) == letter_folded(b[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (unsigned char)best;
        }
    return edits[length_a][length_b];
}

/* Such as "postgresql" for "postgres". */
static bool shares_start(const char *a, const char *b)
{
    size_t shorter = MIN(strlen(a), strlen(b));
    return shorter >= 4 && g_ascii_strncasecmp(a, b, shorter) == 0;
}

const char *suggest_nearest(const char *word, const char *const *known, size_t n_known)
{
    const char *nearest = NULL;
    size_t fewest = G_MAXSIZE, allowed = CLAMP(strlen(word) / 3, 1, 4);
    for (size_t i = 0; i < n_known; i++) {
        size_t edits = distance(word, known[i]);
        if (edits < fewest && (edits <= allowed || shares_start(word, known[i]))) {
            nearest = known[i];
            fewest = edits;
        }
    }
    return nearest;
}

bool suggest_refuse(struct error *err, const char *what, const char *word, const char *const *known, size_t n_known)
{
    g_autoptr(GString) hint = g_string_new(NULL);
    const char *nearest = suggest_nearest(word, known, n_known);
    if (nearest)
        g_string_printf(hint, "; did you mean \"%s\"?", nearest);
    else if (n_known <= LONGEST_LIST)
        for (size_t i = 0; i < n_known; i++)
            g_string_append_printf(hint, "%s%s", i == 0 ? "; use " : i + 1 == n_known ? " or " : ", ", known[i]);
    g_autofree char *shown = g_strndup(word, LONGEST_WORD);
    g_autofree char *valid = g_utf8_make_valid(g_strdelimit(shown, "\r\n\033", ' '), -1);
    return error_about(err, word, "unknown %s \"%s\"%s", what, valid, hint->str);
}

bool error_about(struct error *err, const void *subject, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    error_set(err, "%s", message);
    err->subject = subject;
    return false;
}
