/* Step charts over a sweep's time, as inline SVG. */
#include "common/duration.h"
#include "coordinator/report/html.h"
#include "coordinator/report/markup.h"

enum { WIDTH = 300, HEIGHT = 100 };

/* A value for each of the summary's periods. */
static void write_chart(const struct report *report, const char *heading, const double *values, bool percent, FILE *out)
{
    size_t count = report->summary->n_periods;
    double top = 0;
    for (size_t i = 0; i < count; i++)
        top = MAX(top, values[i]);
    const char *peak = percent ? arena_printf(report->arena, "%.2f%%", top)
                               : number_text((uint64_t)MIN(top + 0.5, 1e18), report->arena);
    markup(out,
           "<figure><figcaption>%s <span>up to %s</span></figcaption>"
           "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"%s\"><path d=\"M0 %d",
           heading, peak, WIDTH, HEIGHT, heading, HEIGHT);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "V%.1fH%.1f", HEIGHT - (top > 0 ? values[i] / top * (HEIGHT - 4) : 0),
                (double)(WIDTH * (i + 1)) / (double)count);
    markup(out, "V%d\"/></svg><div><span>0</span><span>%s</span></div></figure>\n", HEIGHT,
           duration_format(count * report->summary->period_ms).text);
}

void html_charts(const struct report *report, FILE *out)
{
    const Summary *summary = report->summary;
    double *failures = ARENA_ARRAY(report->arena, double, summary->n_periods);
    double *rates = ARENA_ARRAY(report->arena, double, summary->n_periods);
    double *errors = ARENA_ARRAY(report->arena, double, summary->n_periods);
    for (size_t i = 0; i < summary->n_periods; i++) {
        const Period *period = summary->periods[i];
        for (size_t j = 0; j < report->n_failures; j++)
            failures[i] += i + 1 == summary->n_periods ||
                           report->failures[j].first_ms < summary->start_ms + (i + 1) * summary->period_ms;
        rates[i] = (double)period->statements * 1000 / (double)summary->period_ms;
        errors[i] = period->statements ? 100 * (double)period->errors / (double)period->statements : 0;
    }
    fputs("<div class=\"charts\">\n", out);
    write_chart(report, "Distinct failures", failures, false, out);
    write_chart(report, "Statements a second", rates, false, out);
    write_chart(report, "Statements that fail", errors, true, out);
    fputs("</div>\n", out);
}
