#include "agent/vars/value.h"

#include <string.h>

static const struct {
    Flavor flavor;
    const char *suffix;
    double factor;
} units[] = {
    {FLAVOR__POSTGRES, "B", 1},       {FLAVOR__POSTGRES, "kB", 0x1p10}, {FLAVOR__POSTGRES, "MB", 0x1p20},
    {FLAVOR__POSTGRES, "GB", 0x1p30}, {FLAVOR__POSTGRES, "TB", 0x1p40}, {FLAVOR__POSTGRES, "us", 1e-3},
    {FLAVOR__POSTGRES, "ms", 1},      {FLAVOR__POSTGRES, "s", 1e3},     {FLAVOR__POSTGRES, "min", 6e4},
    {FLAVOR__POSTGRES, "h", 3.6e6},   {FLAVOR__POSTGRES, "d", 8.64e7},  {FLAVOR__MYSQL, "K", 0x1p10},
    {FLAVOR__MYSQL, "k", 0x1p10},     {FLAVOR__MYSQL, "M", 0x1p20},     {FLAVOR__MYSQL, "m", 0x1p20},
    {FLAVOR__MYSQL, "G", 0x1p30},     {FLAVOR__MYSQL, "g", 0x1p30},
};

const char *value_plain(const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != '\'' || text[length - 1] != '\'')
        return text;
    char *plain = arena_alloc(arena, length);
    char *out = plain;
    for (size_t i = 1; i < length - 1; i++) {
        /* A lone quote inside shows that the outer ones are no pair: 'a', 'b' */
        if (text[i] == '\'' && (++i == length - 1 || text[i] != '\''))
            return text;
        *out++ = text[i];
    }
    return plain;
}

bool value_is_default(const char *text)
{
    return strcmp(text, "DEFAULT") == 0;
}

bool value_number(Flavor flavor, const char *text, double unit, double *number)
{
    char *suffix;
    *number = g_ascii_strtod(text, &suffix);
    if (suffix == text || strspn(text, "0123456789+-.eE") < (size_t)(suffix - text))
        return false;
    if (!*suffix) {
        *number *= unit;
        return true;
    }
    suffix += strspn(suffix, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if ((flavor == FLAVOR__ANY_FLAVOR || flavor == units[i].flavor) && strcmp(suffix, units[i].suffix) == 0) {
            *number *= units[i].factor;
            return true;
        }
    }
    return false;
}

static bool number_or_truth(const char *text, double *number)
{
    static const char *const truths[] = {"off", "on", "false", "true", "no", "yes"};
    for (size_t i = 0; i < G_N_ELEMENTS(truths); i++) {
        if (g_ascii_strcasecmp(text, truths[i]) == 0) {
            *number = (double)(i % 2);
            return true;
        }
    }
    return value_number(FLAVOR__ANY_FLAVOR, text, 1, number);
}

bool values_equal(const char *a, const char *b)
{
    double x;
    double y;
    return g_ascii_strcasecmp(a, b) == 0 || (number_or_truth(a, &x) && number_or_truth(b, &y) && x == y);
}
