#include "cli/results.h"

#include "coordinator/report/report.h"
#include "coordinator/store.h"
#include "coordinator/triage/triage.h"

bool results_parse(struct invocation *call, struct results *results, const GOptionEntry *entries, size_t min,
                   size_t max)
{
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    const GOptionEntry remote[] = {REMOTE_ENTRIES(&results->remote)};
    for (; entries && entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
    g_array_append_vals(all, remote, G_N_ELEMENTS(remote));
    if (!command_parse(call, &g_array_index(all, GOptionEntry, 0), 0, SIZE_MAX))
        return false;
    if (!results->remote.url) {
        if (call->n_arguments == 0)
            return error_set(call->err, "%s needs an output folder, or --connect", g_get_prgname());
        results->dir = *call->arguments++;
        call->n_arguments--;
    }
    if (call->n_arguments > max)
        return error_set(call->err, "unexpected argument \"%s\"; see %s --help", call->arguments[max], g_get_prgname());
    return call->n_arguments >= min ||
           error_set(call->err, "a failure's id is missing; see %s --help", g_get_prgname());
}

enum exit_status results_report(struct invocation *call, const struct results *results, ReportRequest *request)
{
    struct report_gist gist = {0};
    if (results->dir) {
        if (!report_write(results->dir, request, stdout, &gist, call->err))
            return STATUS_USAGE;
    } else {
        g_autoptr(Remote) remote = remote_open(call, &results->remote);
        if (!remote)
            return STATUS_USAGE;
        Request asked = REQUEST__INIT;
        asked.report = request;
        request->remote = true;
        const Answer *answer = remote_fetch(remote, &asked, stdout, call->err);
        if (!answer)
            return remote_failure(remote);
        gist.new_failures = answer->new_failures;
    }
    return request->compare && gist.new_failures > 0 ? STATUS_FOUND : STATUS_CLEAN;
}

static enum exit_status edit_folder(const char *dir, const TriageRequest *request, struct error *err)
{
    g_autoptr(Store) store = store_open(dir, STORE_WRITE, err);
    if (!store)
        return STATUS_USAGE;
    g_autoptr(Triage) triage = triage_open(store, dir);
    g_autoptr(GString) answer = g_string_new(NULL);
    store_begin(store);
    bool accepted = triage_edit(triage, request, answer, err);
    if (!store_commit(store, err))
        return STATUS_UNABLE;
    fputs(answer->str, stdout);
    return accepted ? STATUS_CLEAN : STATUS_USAGE;
}

enum exit_status results_edit(struct invocation *call, const struct results *results, TriageVerb verb, char *pattern)
{
    TriageRequest request = TRIAGE_REQUEST__INIT;
    request.verb = verb;
    request.failures = call->arguments;
    request.n_failures = call->n_arguments;
    request.pattern = pattern ? pattern : "";
    if (results->dir)
        return edit_folder(results->dir, &request, call->err);
    g_autoptr(Remote) remote = remote_open(call, &results->remote);
    if (!remote)
        return STATUS_USAGE;
    Request asked = REQUEST__INIT;
    asked.triage = &request;
    const Answer *answer = remote_ask(remote, &asked, call->err);
    if (!answer)
        return remote_failure(remote);
    fputs(answer->text, stdout);
    return STATUS_CLEAN;
}
