/* The statistics of each worker and action, for a spreadsheet. */
#include <string.h>

#include "coordinator/report/formats.h"

/* A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe. */
static void write_cell(const char *text, struct arena *arena, FILE *out)
{
    g_autoptr(GString) cell = g_string_new(printable(text, arena));
    if (cell->len > 0 && strchr("=+-@\t\n", *cell->str))
        g_string_prepend_c(cell, '\'');
    bool quoted = strpbrk(cell->str, ",;\"\n\t");
    g_string_replace(cell, "\"", "\"\"", 0);
    fprintf(out, quoted ? "\"%s\"," : "%s,", cell->str);
}

void write_csv(const struct report *report, FILE *out)
{
    size_t buckets = report->total->n_latency;
    fputs("worker,action,error_codes,total,ok,errors,rows,with_rows,p50_us,p99_us", out);
    for (size_t i = 0; i < buckets; i++)
        fprintf(out, ",under_%zu_us", (size_t)1 << i);
    fputc('\n', out);
    for (size_t i = 0; i < report->summary->n_actions; i++) {
        const ActionStats *stats = report->summary->actions[i];
        g_autoptr(GString) codes = g_string_new(NULL);
        for (size_t j = 0; j < stats->n_errors; j++)
            g_string_append_printf(codes, "%s%s=%zu", j ? " " : "", stats->errors[j]->name,
                                   (size_t)stats->errors[j]->count);
        write_cell(stats->worker, report->arena, out);
        write_cell(stats->action, report->arena, out);
        write_cell(codes->str, report->arena, out);
        const uint64_t numbers[] = {stats->total,
                                    stats->ok,
                                    stats->total - stats->ok,
                                    stats->rows,
                                    stats->with_rows,
                                    latency_us(stats, 0.5),
                                    latency_us(stats, 0.99)};
        for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++)
            fprintf(out, "%s%zu", j ? "," : "", (size_t)numbers[j]);
        for (size_t j = 0; j < buckets; j++)
            fprintf(out, ",%zu", j < stats->n_latency ? (size_t)stats->latency[j] : 0);
        fputc('\n', out);
    }
}
