#include "coordinator/report/report.h"

#include <unistd.h>

#include "coordinator/report/formats.h"

static void (*const writers[])(const struct report *report, FILE *out) = {
    [REPORT_FORMAT__TEXT] = write_text, [REPORT_FORMAT__JSON] = write_json, [REPORT_FORMAT__JUNIT] = write_junit,
    [REPORT_FORMAT__HTML] = write_html, [REPORT_FORMAT__CSV] = write_csv,   [REPORT_FORMAT__RULES] = write_rules,
    [REPORT_FORMAT__BUG] = write_bug,
};

static bool compare(const struct report *newer, FILE *out, uint64_t *fresh, struct error *err)
{
    struct report older = {.arena = newer->arena, .store = newer->store, .dir = newer->dir, .request = newer->request};
    uint64_t against = newer->request->against;
    if (against == 0 &&
        !(against = STORE_RUN(newer->store, "SELECT max(id) FROM sweeps WHERE id < ?", SQL_INT(newer->sweep))))
        return error_set(err, "there is no sweep before sweep %zu to compare it with", (size_t)newer->sweep);
    if (!report_load(&older, against, err))
        return false;
    *fresh = write_comparison(&older, newer, newer->request->format == REPORT_FORMAT__JSON, out);
    return true;
}

bool report_write(const char *dir, const ReportRequest *request, FILE *out, struct report_gist *gist, struct error *err)
{
    if ((size_t)request->format >= G_N_ELEMENTS(writers))
        return error_set(err, "unknown report format");
    g_autoptr(Store) store = store_open(dir, STORE_READ, err);
    if (!store)
        return false;
    g_autoptr(Arena) arena = arena_new();
    struct report report = {.arena = arena, .store = store, .dir = dir, .request = request};
    store_begin(store);
    bool ok = report_load(&report, request->sweep, err);
    uint64_t fresh = report.by_state[STATE_NEW];
    if (ok && request->compare)
        ok = compare(&report, out, &fresh, err);
    else if (ok)
        writers[request->format](&report, out);
    if (gist)
        gist->new_failures = fresh;
    return store_commit(store, err) && ok;
}

/* By a rename, so that a reader never sees half a report. */
static bool save(const struct report *report, const char *name, ReportFormat format, struct error *err)
{
    g_autofree char *path = g_build_filename(report->dir, name, NULL);
    g_autofree char *partial = g_strdup_printf("%s.%d.partial", path, getpid());
    FILE *out = fopen(partial, "we");
    if (!out)
        return error_errno(err, "cannot write %s", path);
    writers[format](report, out);
    bool written = !ferror(out);
    if (fclose(out) == 0 && written && rename(partial, path) == 0)
        return true;
    error_errno(err, "cannot write %s", path);
    unlink(partial);
    return false;
}

bool report_save(const char *dir, uint64_t sweep, struct error *err)
{
    g_autoptr(Store) store = store_open(dir, STORE_READ, err);
    if (!store)
        return false;
    g_autoptr(Arena) arena = arena_new();
    struct report report = {.arena = arena, .store = store, .dir = dir, .request = MESSAGE_NEW(arena, report_request)};
    store_begin(store);
    bool ok = report_load(&report, sweep, err) && save(&report, "junit.xml", REPORT_FORMAT__JUNIT, err) &&
              save(&report, "report.html", REPORT_FORMAT__HTML, err) &&
              save(&report, "report.json", REPORT_FORMAT__JSON, err);
    return store_commit(store, err) && ok;
}
