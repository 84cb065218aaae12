/* Takes in a lease's records, each exactly once. */
#include <inttypes.h>

#include "common/event.h"
#include "coordinator/scheduler/state.h"

/* Events and findings past these are dropped. */
enum { LOG_LIMIT = 64 << 20, FINDING_LIMIT = 10000 };

static void log_lines(struct scheduler *scheduler, const struct lease *lease, GString *text)
{
    struct store *store = scheduler->store;
    const TrialPlace *place = lease->place;
    struct trial_lines lines = {.sweep = place->sweep, .trial = place->trial, .agent = place->agent, .text = text};
    uint64_t last_writer = 0;
    sqlite3_stmt *row =
        STORE_QUERY(store, "SELECT log_bytes, log_lease FROM trials WHERE id = ?", SQL_INT(place->trial));
    while (store_row(store, row)) {
        lines.offset = column_int(row, 0);
        last_writer = column_int(row, 1);
    }
    if (lines.offset > LOG_LIMIT)
        return;
    if (last_writer != lease->id && (last_writer || lease->attempt > 1)) {
        g_autoptr(GString) heading = g_string_new(NULL);
        const char *attempt = arena_printf(scheduler->scratch, "%u", lease->attempt);
        event_print(heading, event_new(scheduler->scratch, "LEASE", "attempt", attempt, "agent", place->agent, NULL));
        g_string_prepend(text, heading->str);
    }
    struct error err;
    if (!scheduler->options.log(&lines, scheduler->options.data, &err))
        store_fail(store, &err);
    STORE_RUN(store, "UPDATE trials SET log_bytes = ?, log_lease = ? WHERE id = ?", SQL_INT(lines.offset + text->len),
              SQL_INT(lease->id), SQL_INT(place->trial));
}

static void file_finding(struct scheduler *scheduler, struct lease *lease, const Finding *finding)
{
    if (lease->findings++ >= FINDING_LIMIT)
        return;
    lease->place->time_ms = scheduler->now_ms;
    struct filed_finding filed = triage_add_finding(scheduler->triage, lease->place, finding);
    if (filed.is_new)
        STORE_RUN(scheduler->store, "UPDATE trials SET alarm = 1 WHERE id = ?", SQL_INT(lease->place->trial));
    if (filed.wants_bundle)
        bundle_want(scheduler, lease, finding->bundle, filed.id, filed.is_new);
}

static void count_statements(struct scheduler *scheduler, struct lease *lease, const Stats *stats)
{
    uint64_t more = MAX(stats_statements(stats), lease->statements) - lease->statements;
    lease->statements += more;
    scheduler->totals.statements += more;
    if (lease->sweep)
        lease->sweep->live_statements += more;
}

/* Whether anything was stored. */
static bool take_records(struct scheduler *scheduler, struct lease *lease, Record *const *records, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t findings = lease->findings;
    for (size_t i = 0; i < count; i++) {
        if (records[i]->event) {
            event_print(text, records[i]->event);
            scheduler->totals.events++;
        }
        if (records[i]->finding)
            file_finding(scheduler, lease, records[i]->finding);
        count_statements(scheduler, lease, records[i]->stats);
    }
    if (text->len)
        log_lines(scheduler, lease, text);
    return text->len || lease->findings != findings;
}

static void take_result(struct scheduler *scheduler, struct lease *lease, const Result *result)
{
    count_statements(scheduler, lease, result->stats);
    lease_vacate(scheduler, lease);
    if (lease->job && lease->kind == LEASE_KIND__REDUCTION && result->reduction && result->reduction->finding) {
        STORE_RUN(scheduler->store, "UPDATE leases SET result = ? WHERE id = ?", SQL_MESSAGE(result),
                  SQL_INT(lease->id));
        bundle_want(scheduler, lease, TASK_BUNDLE, lease->job->finding, false);
    } else {
        job_conclude(scheduler, lease, result);
    }
}

void intake_batch(struct scheduler *scheduler, struct lease *lease, const Batch *batch)
{
    if (lease->complete || batch->first > lease->received || lease->received - batch->first > batch->n_records)
        return;
    size_t known = lease->received - batch->first, fresh = batch->n_records - known;
    bool stored =
        fresh && lease->kind == LEASE_KIND__TRIAL && take_records(scheduler, lease, batch->records + known, fresh);
    lease->received += fresh;
    if (batch->result)
        take_result(scheduler, lease, batch->result);
    /* One that is complete and has nothing to upload is about to be deleted. Statistics alone are not worth a
     * write: after a crash they just come again. */
    if (lease->complete ? lease->uploads : stored)
        STORE_RUN(scheduler->store, "UPDATE leases SET received = ?, complete = ? WHERE id = ?",
                  SQL_INT(lease->received), SQL_INT(lease->complete), SQL_INT(lease->id));
}
