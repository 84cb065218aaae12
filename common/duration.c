#include "common/duration.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MAX_DAYS = 366 };

static const struct {
    const char *spellings;
    double ms;
} units[] = {
    {" ms msec millisecond milliseconds ", 1},
    {" s sec secs second seconds ", SECOND},
    {" m min mins minute minutes ", MINUTE},
    {" h hr hrs hour hours ", HOUR},
    {" d day days ", DAY},
};

static double unit_ms(const char *word, size_t length)
{
    g_autofree char *spaced = g_strdup_printf(" %.*s ", (int)length, word);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strcasestr(units[i].spellings, spaced))
            return units[i].ms;
    return NAN;
}

/* Reads a number and its unit, and moves past them. NAN if there is none. */
static double read_term(const char **text, bool first)
{
    size_t digits = strspn(*text, "0123456789.");
    g_autofree char *number = g_strndup(*text, digits);
    char *end;
    double count = g_ascii_strtod(number, &end);
    if (digits == 0 || *end)
        return NAN;
    const char *unit = *text + digits + strspn(*text + digits, " \t");
    size_t letters = strcspn(unit, "0123456789. \t");
    *text = unit + letters + strspn(unit + letters, " \t");
    return count * (first && !*unit ? SECOND : unit_ms(unit, letters));
}

bool duration_parse(const char *text, uint64_t *ms, struct error *err)
{
    const char *rest = text + strspn(text, " \t");
    double total = read_term(&rest, true);
    while (*rest && !isnan(total))
        total += read_term(&rest, false);
    if (isnan(total))
        return error_set(err, "\"%.40s\" is not a time such as 30, 30s, 10m or 8h", text);
    if (total > (double)MAX_DAYS * DAY)
        return error_set(err, "\"%.40s\" is more than a year", text);
    *ms = (uint64_t)(total > 0 && total < 1 ? 1 : round(total));
    return true;
}

struct duration_text duration_format(uint64_t ms)
{
    static const struct {
        uint64_t ms;
        char letter;
    } steps[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {SECOND, 's'}};
    struct duration_text shown;
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(steps); i++) {
        if (ms < steps[i].ms)
            continue;
        unsigned long long large = ms / steps[i].ms, small = ms % steps[i].ms / steps[i + 1].ms;
        snprintf(shown.text, sizeof shown.text, small ? "%llu%c%llu%c" : "%llu%c", large, steps[i].letter, small,
                 steps[i + 1].letter);
        return shown;
    }
    if (ms > 0 && ms < SECOND)
        snprintf(shown.text, sizeof shown.text, "%ums", (unsigned)ms);
    else
        snprintf(shown.text, sizeof shown.text, "%gs", floor((double)ms / 100) / 10);
    return shown;
}
