/* A sweep's statistics as tables. */
#include <string.h>

#include "coordinator/report/facts.h"
#include "coordinator/triage/summary.h"

enum { LISTED_ERRORS = 3, LISTED_VALUES = 12 };

void table_add(struct table *table, const char *text, struct arena *arena)
{
    ARENA_PUSH(arena, table, cells, g_strdelimit(printable(text, arena), "\n\t", ' '));
}

uint64_t latency_us(const ActionStats *stats, double share)
{
    uint64_t total = 0, below = 0;
    for (size_t i = 0; i < stats->n_latency; i++)
        total += stats->latency[i];
    for (size_t i = 0; total > 0 && i < stats->n_latency; i++)
        if ((double)(below += stats->latency[i]) >= share * (double)total)
            return UINT64_C(1) << i;
    return 0;
}

static const char *latency_text(const ActionStats *stats, double share, struct arena *arena)
{
    double us = (double)latency_us(stats, share);
    if (us < 1000)
        return us > 0 ? arena_printf(arena, "<%.0fus", us) : "-";
    return us < 1e6 ? arena_printf(arena, "<%.0fms", us / 1e3) : arena_printf(arena, "<%.0fs", us / 1e6);
}

static int by_count(const void *a, const void *b)
{
    const Count *left = *(Count *const *)a, *right = *(Count *const *)b;
    return left->count != right->count ? (left->count < right->count ? 1 : -1) : strcmp(left->name, right->name);
}

static void sort_errors(const ActionStats *stats)
{
    if (stats->n_errors > 1)
        qsort((void *)stats->errors, stats->n_errors, sizeof *stats->errors, by_count);
}

static const char *commonest_errors(const ActionStats *stats, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    sort_errors(stats);
    for (size_t i = 0; i < MIN(stats->n_errors, LISTED_ERRORS); i++)
        g_string_append_printf(text, "%s%s (%s)", i ? ", " : "", stats->errors[i]->name,
                               number_text(stats->errors[i]->count, arena));
    return arena_strdup(arena, text->str);
}

struct table stats_table(const struct report *report, bool by_worker)
{
    static const char *const headings[][8] = {
        {"action", "statements", "ok", "rows", "with rows", "median", "99th", "commonest errors"},
        {"worker", "statements", "ok", "rows", "with rows", "median", "99th", "commonest errors"},
    };
    struct arena *arena = report->arena;
    struct table table = {.headings = headings[by_worker], .n_columns = G_N_ELEMENTS(headings[0]), .n_numeric = 6};
    const Stats *grouped = stats_grouped(report->summary->actions, report->summary->n_actions, by_worker, arena);
    for (size_t i = 0; i < grouped->n_actions; i++) {
        const ActionStats *row = grouped->actions[i];
        table_add(&table, by_worker ? row->worker : row->action, arena);
        table_add(&table, number_text(row->total, arena), arena);
        table_add(&table, percent_text(row->ok, row->total, arena), arena);
        table_add(&table, number_text(row->rows, arena), arena);
        table_add(&table, percent_text(row->with_rows, row->total, arena), arena);
        table_add(&table, latency_text(row, 0.5, arena), arena);
        table_add(&table, latency_text(row, 0.99, arena), arena);
        table_add(&table, commonest_errors(row, arena), arena);
    }
    return table;
}

struct table errors_table(const struct report *report)
{
    static const char *const headings[] = {"error", "statements", "share"};
    struct table table = {.headings = headings, .n_columns = G_N_ELEMENTS(headings), .n_numeric = 2};
    const ActionStats *total = report->total;
    sort_errors(total);
    for (size_t i = 0; i < total->n_errors; i++) {
        table_add(&table, total->errors[i]->name, report->arena);
        table_add(&table, number_text(total->errors[i]->count, report->arena), report->arena);
        table_add(&table, percent_text(total->errors[i]->count, total->total, report->arena), report->arena);
    }
    return table;
}

static int by_setting(const void *a, const void *b)
{
    const Setting *left = (*(RolledValue *const *)a)->setting, *right = (*(RolledValue *const *)b)->setting;
    int order = strcmp(left->name, right->name);
    return order ? order : strverscmp(left->value, right->value);
}

struct table values_table(const struct report *report)
{
    static const char *const headings[] = {"variable", "values", "trials with each"};
    struct table table = {.headings = headings, .n_columns = G_N_ELEMENTS(headings), .n_numeric = 1};
    struct arena *arena = report->arena;
    RolledValue **values = report->summary->values;
    size_t count = report->summary->n_values;
    if (count > 1)
        qsort((void *)values, count, sizeof *values, by_setting);
    for (size_t first = 0, end = 0; first < count; first = end) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (; end < count && strcmp(values[end]->setting->name, values[first]->setting->name) == 0; end++)
            if (end - first < LISTED_VALUES)
                g_string_append_printf(text, "%s%s (%s)", end > first ? ", " : "", values[end]->setting->value,
                                       number_text(values[end]->trials, arena));
        table_add(&table, values[first]->setting->name, arena);
        table_add(&table, number_text(end - first, arena), arena);
        table_add(&table, end - first > LISTED_VALUES ? g_string_append(text, ", ...")->str : text->str, arena);
    }
    return table;
}
