/* The report for a terminal. */
#include <string.h>

#include "common/words.h"
#include "coordinator/report/formats.h"

enum {
    LABEL_WIDTH = 12,
    DETAILED_FAILURES = 25,
    EXCERPT_LINES = 10,
    REPRO_LINES = 30,
    EXCERPT_COLUMNS = 240,
    BRIEF_EXHIBITS = 5,
};

static void write_fact(const struct fact *fact, const char *indent, size_t columns, FILE *out)
{
    g_auto(GStrv) lines = g_strsplit(fact->text, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        bool cut = (size_t)g_utf8_strlen(lines[i], -1) > columns;
        if (cut)
            *g_utf8_offset_to_pointer(lines[i], (long)columns) = '\0';
        fprintf(out, "%s%-*s %s%s\n", indent, LABEL_WIDTH, i == 0 ? fact->label : "", lines[i], cut ? "..." : "");
    }
}

void write_facts_text(struct facts facts, const char *indent, FILE *out)
{
    for (size_t i = 0; i < facts.n_items; i++)
        write_fact(&facts.items[i], indent, SIZE_MAX, out);
}

/* The start of an exhibit; of a log, the end, reaching back to the line that tells of the failure. */
static const char *excerpt(const struct fact *exhibit, const char *message, struct arena *arena)
{
    g_auto(GStrv) lines = g_strsplit(exhibit->text, "\n", -1);
    size_t count = g_strv_length(lines), first = 0;
    size_t limit = strcmp(exhibit->label, "repro.sql") == 0 ? REPRO_LINES : EXCERPT_LINES;
    if (count <= limit + 1)
        return exhibit->text;
    if (strcmp(exhibit->label, "log") == 0)
        while (first < count - limit && !(*message && strstr(lines[first + 1], message)))
            first++;
    g_autoptr(GString) text = g_string_new(first > 0 ? "...\n" : "");
    for (size_t i = first; i < first + limit; i++)
        g_string_append_printf(text, "%s\n", lines[i]);
    return g_strchomp(arena_printf(arena, "%s%s", text->str, first + limit < count ? "..." : ""));
}

void write_failure_text(const struct report *report, const struct failure *failure, bool full, FILE *out)
{
    struct facts facts = failure_facts(report, failure), exhibits = failure_exhibits(failure, full, report->arena);
    if (full)
        write_fact(&(struct fact){"signature", failure->signature.text}, "  ", SIZE_MAX, out);
    write_facts_text(facts, "  ", out);
    for (size_t i = 0, shown = 0; i < exhibits.n_items; i++) {
        struct fact exhibit = exhibits.items[i];
        if (!full &&
            (!exhibit_adds(failure, exhibit.label) || (shown++ >= BRIEF_EXHIBITS && strcmp(exhibit.label, "log") != 0)))
            continue;
        if (!full)
            exhibit.text = excerpt(&exhibit, failure->finding->message, report->arena);
        write_fact(&exhibit, "  ", full ? SIZE_MAX : EXCERPT_COLUMNS, out);
    }
}

static void write_heading(const struct report *report, const struct failure *failure, FILE *out)
{
    fprintf(out, "%s  %s (%s): %s", failure->signature.id, ENUM_WORD(finding_kind, failure->kind),
            failure_status(failure, report->arena), failure->signature.title);
}

static void write_line(const struct report *report, const struct failure *failure, FILE *out)
{
    const char *why = failure->state == STATE_EXPECTED ? failure->finding->excuse
                      : failure->baseline              ? arena_printf(report->arena, "also on %s", failure->baseline)
                      : failure->rule                  ? failure->rule->ticket
                                                       : "";
    write_heading(report, failure, out);
    fprintf(out, "  [%s%s%s]\n", count_text(failure->n_trials, "trial", report->arena), *why ? "; " : "",
            g_strdelimit(printable(why, report->arena), "\n", ' '));
}

static void write_table(struct table table, struct arena *arena, FILE *out)
{
    if (table.n_cells == 0)
        return;
    int *widths = ARENA_ARRAY(arena, int, table.n_columns);
    for (size_t i = 0; i < table.n_columns; i++)
        widths[i] = (int)strlen(table.headings[i]);
    for (size_t i = 0; i < table.n_cells; i++)
        widths[i % table.n_columns] = MAX(widths[i % table.n_columns], (int)strlen(table.cells[i]));
    g_autoptr(GString) line = g_string_new(NULL);
    fputc('\n', out);
    for (size_t i = 0; i < table.n_columns + table.n_cells; i++) {
        size_t column = i % table.n_columns;
        int width = column > 0 && column <= table.n_numeric ? widths[column] : -widths[column];
        g_string_append_printf(line, "%*s  ", width,
                               i < table.n_columns ? table.headings[i] : table.cells[i - table.n_columns]);
        if (column + 1 == table.n_columns) {
            fprintf(out, "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}

void write_text(const struct report *report, FILE *out)
{
    bool one = *report->request->failure, abridged = false;
    for (size_t i = 0; i < report->n_failures; i++) {
        const struct failure *failure = &report->failures[i];
        if (one || (failure->state == STATE_NEW && i < DETAILED_FAILURES)) {
            write_heading(report, failure, out);
            fputc('\n', out);
            write_failure_text(report, failure, one, out);
            fputs(one ? "" : "\n", out);
        } else {
            write_line(report, failure, out);
            abridged = true;
        }
    }
    if (one)
        return;
    fprintf(out, "%s%s\n", abridged ? "\n" : "", sweep_headline(report));
    write_facts_text(sweep_facts(report), "  ", out);
    write_facts_text(setback_facts(report), "  ", out);
    if (report->request->stats) {
        write_table(stats_table(report, false), report->arena, out);
        write_table(stats_table(report, true), report->arena, out);
        write_table(errors_table(report), report->arena, out);
    }
}

static GHashTable *ids_of(const struct report *report)
{
    GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < report->n_failures; i++)
        g_hash_table_add(ids, report->failures[i].signature.id);
    return ids;
}

uint64_t write_comparison(const struct report *older, const struct report *newer, bool as_json, FILE *out)
{
    g_autoptr(GHashTable) in_older = ids_of(older), in_newer = ids_of(newer);
    const struct {
        const char *name;
        const struct report *report;
        GHashTable *other;
        bool shared;
    } groups[] = {{"new", newer, in_older, false}, {"gone", older, in_newer, false}, {"stays", newer, in_older, true}};
    json_t *json = json_pack("{sisIsI}", "format", 1, "from", (json_int_t)older->sweep, "to", (json_int_t)newer->sweep);
    if (!as_json)
        fprintf(out, "From sweep %zu (%s) to sweep %zu (%s)\n", (size_t)older->sweep,
                count_text(older->trials, "trial", newer->arena), (size_t)newer->sweep,
                count_text(newer->trials, "trial", newer->arena));
    uint64_t fresh = 0;
    for (size_t g = 0; g < G_N_ELEMENTS(groups); g++) {
        const struct report *report = groups[g].report;
        json_t *list = json_array();
        if (!as_json)
            fprintf(out, "\n%s:\n", groups[g].name);
        for (size_t i = 0; i < report->n_failures; i++) {
            const struct failure *failure = &report->failures[i];
            if (!g_hash_table_contains(groups[g].other, failure->signature.id) == groups[g].shared)
                continue;
            fresh += g == 0 && failure->state == STATE_NEW;
            json_array_append_new(list, failure_json(report, failure));
            if (!as_json) {
                fputs("  ", out);
                write_line(report, failure, out);
            }
        }
        if (!as_json && json_array_size(list) == 0)
            fputs("  none\n", out);
        json_put(json, groups[g].name, list);
    }
    if (as_json && json_dumpf(json, out, JSON_INDENT(2) | JSON_REPORT_FLAGS) == 0)
        fputc('\n', out);
    json_decref(json);
    return fresh;
}
