/* The report for CI: a test case for each failure, and one for the trials as a whole. */
#include "common/words.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/markup.h"

static void write_failure(const struct report *report, const struct failure *failure, FILE *out)
{
    const char *kind = ENUM_WORD(finding_kind, failure->kind), *title = failure->signature.title;
    g_autofree char *detail = NULL;
    size_t length;
    FILE *text = open_memstream(&detail, &length);
    write_failure_text(report, failure, false, text);
    fclose(text);
    markup(out, "<testcase classname=\"squall.%s\" name=\"%s %s\">", kind, failure->signature.id, title);
    if (failure->state == STATE_NEW)
        markup(out, "<failure type=\"%s\" message=\"%s\">%s</failure>", kind, title, detail);
    else
        markup(out, "<skipped message=\"%s\"/><system-out>%s</system-out>", state_word(failure->state), detail);
    fputs("</testcase>\n", out);
}

static void write_facts(struct facts facts, FILE *out)
{
    for (size_t i = 0; i < facts.n_items; i++)
        markup(out, "%s: %s\n", facts.items[i].label, facts.items[i].text);
}

void write_junit(const struct report *report, FILE *out)
{
    const uint64_t *verdicts = report->summary->verdicts;
    bool unable = verdicts[VERDICT__ERROR] > 0 || verdicts[VERDICT__PASS] + verdicts[VERDICT__FAIL] == 0;
    size_t fresh = report->by_state[STATE_NEW];
    g_autofree char *counts = g_strdup_printf("tests=\"%zu\" failures=\"%zu\" errors=\"%d\" time=\"%.3f\"",
                                              report->n_failures + 1, fresh, unable, (double)report->elapsed_ms / 1000);
    fprintf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n<testsuite %s ", counts, counts);
    markup(out, "skipped=\"%zu\" name=\"squall %s\">\n", report->n_failures - fresh,
           printable(report->scenario, report->arena));
    for (size_t i = 0; i < report->n_failures; i++)
        write_failure(report, &report->failures[i], out);
    markup(out, "<testcase classname=\"squall\" name=\"trials give a verdict\" time=\"%.3f\">",
           (double)report->elapsed_ms / 1000);
    if (unable) {
        markup(out, "<error message=\"%s\">",
               verdicts[VERDICT__ERROR] ? "trials ended in an error" : "no trial gave a verdict");
        write_facts(setback_facts(report), out);
        fputs("</error>", out);
    }
    fputs("<system-out>", out);
    write_facts(sweep_facts(report), out);
    fputs("</system-out></testcase>\n</testsuite>\n</testsuites>\n", out);
}
