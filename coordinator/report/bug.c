/* Failures as bug reports, in Markdown that also reads well in a mail. */
#include <string.h>

#include "coordinator/report/formats.h"

/* Indented, so that no text can end the block. */
static void write_block(const char *heading, const char *text, struct arena *arena, FILE *out)
{
    g_auto(GStrv) lines = g_strsplit(printable(text, arena), "\n", -1);
    fprintf(out, "\n## %s\n\n", heading);
    for (char **line = lines; *line; line++)
        fprintf(out, "%s%s\n", **line ? "    " : "", *line);
}

static const char *escaped(const char *text, struct arena *arena)
{
    g_autoptr(GRegex) special = g_regex_new("[\\\\`*<\\[&]", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace(special, printable(text, arena), -1, 0, "\\\\\\0", 0, NULL);
    return g_strdelimit(arena_strdup(arena, plain), "\n", ' ');
}

static void write_how_often(const struct report *report, const struct failure *failure, FILE *out)
{
    const Reduction *reduction = failure->reduction;
    fprintf(out, "\nSquall %s found this in %s of %s, first with seed %zu of the scenario %s.", SQUALL_VERSION,
            number_text(failure->n_trials, report->arena),
            count_text(MAX(report->trials, failure->n_trials), "trial", report->arena), (size_t)failure->seeds[0],
            escaped(failure->place->scenario, report->arena));
    if (reduction && reduction->finding && reduction->replay)
        fprintf(out, " The reproducer showed it %u of %u times on a fresh server%s.", reduction->replay->shown,
                reduction->replay->runs,
                reduction->stock_client ? "" : "; it needs the connections or steps that it names");
    if (!failure->repro)
        fputs(" It is not reduced yet, so it may depend on the schema and the data of its trial.", out);
    fputc('\n', out);
}

static void write_one(const struct report *report, const struct failure *failure, FILE *out)
{
    struct arena *arena = report->arena;
    const ServerInfo *server = failure->place->server;
    fprintf(out, "# %s\n\nVersion: %s\n", escaped(failure->signature.title, arena),
            escaped(server->version_text, arena));
    fputs("Seen on:", out);
    for (size_t i = 0; i < failure->versions.n_items; i++)
        fprintf(out, "%s %s", i ? "," : "", failure->versions.items[i]);
    fputc('\n', out);
    write_how_often(report, failure, out);
    write_block("What happens", failure->finding->message, arena, out);
    struct facts exhibits = failure_exhibits(failure, !failure->repro, arena);
    for (size_t i = 0; i < exhibits.n_items; i++) {
        const struct fact *exhibit = &exhibits.items[i];
        if (strcmp(exhibit->label, "repro.sql") == 0)
            write_block("How to repeat", exhibit->text, arena, out);
        else if (exhibit_adds(failure, exhibit->label))
            write_block(escaped(exhibit->label, arena), exhibit->text, arena, out);
    }
}

void write_bug(const struct report *report, FILE *out)
{
    for (size_t i = 0; i < report->n_failures; i++)
        if (report->failures[i].state == STATE_NEW || *report->request->failure) {
            fputs(i ? "\n---\n\n" : "", out);
            write_one(report, &report->failures[i], out);
        }
}
