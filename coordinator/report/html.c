/* The report as one page that needs no other file and no script. */
#include "coordinator/report/html.h"

#include <string.h>

#include "common/embedded.h"
#include "common/words.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/markup.h"

enum { DETAILED_FAILURES = 500, OPEN_FAILURES = 3, MAX_EXHIBIT_CHARACTERS = 20000 };

void html_begin(const char *title, bool live, FILE *out)
{
    markup(out,
           "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline';"
           " img-src data:; base-uri 'none'; form-action 'none'%s\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
           "<meta name=\"referrer\" content=\"no-referrer\"><link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n",
           live ? "; script-src 'self'; connect-src 'self'" : "", title);
    fprintf(out, "<style>\n%s</style>\n%s</head>\n<body><main>\n", embedded_text(coordinator_files, "report/page.css"),
            live ? "<script src=\"live.js\" defer></script>" : "");
}

void html_end(FILE *out)
{
    fputs("</main><footer>Squall " SQUALL_VERSION "</footer></body></html>\n", out);
}

static bool is_link(const struct fact *fact)
{
    return strcmp(fact->label, "ticket") == 0 &&
           (g_str_has_prefix(fact->text, "https://") || g_str_has_prefix(fact->text, "http://"));
}

static void write_facts(struct facts facts, FILE *out)
{
    fputs("<dl>", out);
    for (size_t i = 0; i < facts.n_items; i++) {
        const struct fact *fact = &facts.items[i];
        markup(out, "<dt>%s</dt>", fact->label);
        if (is_link(fact))
            markup(out, "<dd><a href=\"%s\">%s</a></dd>\n", fact->text, fact->text);
        else
            markup(out, strcmp(fact->label, "replay") == 0 ? "<dd><code>%s</code></dd>\n" : "<dd>%s</dd>\n",
                   fact->text);
    }
    fputs("</dl>\n", out);
}

void html_table(struct table table, FILE *out)
{
    fputs("<div class=\"wide\"><table>\n", out);
    for (size_t i = 0; i < table.n_columns + table.n_cells; i++) {
        size_t column = i % table.n_columns;
        const char *tag = i < table.n_columns ? "th" : "td";
        fprintf(out, "%s<%s%s>", column == 0 ? "<tr>" : "", tag,
                column > 0 && column <= table.n_numeric ? " class=\"n\"" : "");
        markup(out, "%s</%s>", i < table.n_columns ? table.headings[i] : table.cells[i - table.n_columns], tag);
        fputs(column + 1 == table.n_columns ? "</tr>\n" : "", out);
    }
    fputs("</table></div>\n", out);
}

static void write_folded_table(const char *id, const char *heading, struct table table, FILE *out)
{
    if (table.n_cells == 0)
        return;
    markup(out, "<details id=\"%s\"><summary>%s (%zu)</summary>\n", id, heading, table.n_cells / table.n_columns);
    html_table(table, out);
    fputs("</details>\n", out);
}

static void write_exhibits(const struct report *report, const struct failure *failure, FILE *out)
{
    struct facts exhibits = failure_exhibits(failure, true, report->arena);
    for (size_t i = 0; i < exhibits.n_items; i++) {
        const struct fact *exhibit = &exhibits.items[i];
        bool open = failure->repro ? i == 0 : !g_str_has_prefix(exhibit->label, "settings of ");
        long length = g_utf8_strlen(exhibit->text, -1);
        g_autofree char *shown = g_utf8_substring(exhibit->text, 0, MIN(length, MAX_EXHIBIT_CHARACTERS));
        markup(out, "<details id=\"%s-%zu\"%s><summary>%s</summary><pre>%s%s</pre></details>\n", failure->signature.id,
               i, open ? " open" : "", exhibit->label, shown, length > MAX_EXHIBIT_CHARACTERS ? "\n..." : "");
    }
}

static void write_failure(const struct report *report, const struct failure *failure, size_t rank, FILE *out)
{
    const struct signature *signature = &failure->signature;
    markup(out,
           "<details class=\"failure %s\" id=\"%s\"%s><summary><span class=\"state\">%s</span> <span "
           "class=\"kind\">%s</span>"
           " <span class=\"title\">%s</span> <span class=\"count\">%s</span> <code>%s</code></summary>\n",
           state_word(failure->state), signature->id,
           failure->state == STATE_NEW && report->by_state[STATE_NEW] <= OPEN_FAILURES ? " open" : "",
           failure->came_back ? "came back" : state_word(failure->state), ENUM_WORD(finding_kind, failure->kind),
           signature->title, count_text(failure->n_trials, "trial", report->arena), signature->id);
    struct facts facts = failure_facts(report, failure);
    ARENA_PUSH(report->arena, &facts, items, ((struct fact){"state", failure_status(failure, report->arena)}));
    ARENA_PUSH(report->arena, &facts, items, ((struct fact){"signature", signature->text}));
    write_facts(facts, out);
    if (rank < DETAILED_FAILURES)
        write_exhibits(report, failure, out);
    fputs("</details>\n", out);
}

void html_report(const struct report *report, FILE *out)
{
    markup(out, "<h1 class=\"%s\">%s</h1>\n", report->by_state[STATE_NEW] ? "bad" : "", sweep_headline(report));
    write_facts(sweep_facts(report), out);
    if (report->n_failures > 0)
        fputs("<h2>Failures</h2>\n", out);
    for (size_t i = 0; i < report->n_failures; i++)
        write_failure(report, &report->failures[i], i, out);
    if (report->summary->n_setbacks > 0) {
        fputs("<h2>Trials with no verdict</h2>\n", out);
        write_facts(setback_facts(report), out);
    }
    if (report->trials == 0)
        return;
    fputs("<h2>Over time</h2>\n", out);
    html_charts(report, out);
    fputs("<h2>Statistics</h2>\n", out);
    write_folded_table("actions", "Actions", stats_table(report, false), out);
    write_folded_table("workers", "Workers", stats_table(report, true), out);
    write_folded_table("errors", "Error codes", errors_table(report), out);
    write_folded_table("variables", "Startup variables", values_table(report), out);
}

void write_html(const struct report *report, FILE *out)
{
    html_begin(printable(arena_printf(report->arena, "%s: Squall sweep %zu, %s", sweep_headline(report),
                                      (size_t)report->sweep, report->scenario),
                         report->arena),
               false, out);
    html_report(report, out);
    html_end(out);
}
