#include "agent/check/hang.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/node/node.h"
#include "agent/trial/recorder.h"

enum {
    STOPPED_S = 3,
    IDLE_S = 15,
    SPIN_CPU_S = 30,
    LONGEST_S = 180,
    INSPECTION_MS = 3000,
    EVIDENCE_BYTES = 32 * 1024,
};

/* An idle MySQL server uses less than this in IDLE_S, and a process that is runnable on a crowded host gets more. */
static const double ACTIVE_CPU_S = 0.4;

struct process_sample process_sample(int pid)
{
    enum { STATE = 0, USER_TICKS = 11, SYSTEM_TICKS = 12 };
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", SYSTEM_TICKS + 2);
    if (g_strv_length(fields) <= SYSTEM_TICKS)
        return (struct process_sample){0};
    double ticks = strtod(fields[USER_TICKS], NULL) + strtod(fields[SYSTEM_TICKS], NULL);
    return (struct process_sample){fields[STATE][0], ticks / (double)sysconf(_SC_CLK_TCK)};
}

struct stall stall_begin(double now, struct process_sample sample)
{
    return (struct stall){now, sample.cpu_s, now, sample.cpu_s};
}

const char *stall_judge(struct stall *stall, double now, struct process_sample sample, bool waits_for_replica)
{
    bool runs = sample.state == 'R' || sample.state == 'D';
    if (runs || waits_for_replica || sample.cpu_s - stall->cpu_when_active >= ACTIVE_CPU_S) {
        stall->active = now;
        stall->cpu_when_active = sample.cpu_s;
    }
    if (sample.state == 'T' && now - stall->active >= STOPPED_S)
        return "a statement got no answer, and its process is stopped";
    if (now - stall->active >= IDLE_S)
        return "a statement got no answer and ignored a cancel, while its process was idle";
    if (sample.cpu_s - stall->cpu_at_start >= SPIN_CPU_S && !waits_for_replica)
        return "a statement got no answer and ignored a cancel, while its process kept running";
    if (now - stall->began < LONGEST_S)
        return NULL;
    return waits_for_replica ? "a commit waits for a replica that runs and is linked"
                             : "a statement got no answer and ignored a cancel";
}

static void add_table(Finding *finding, const char *name, const struct db_result *result, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < result->n_rows && text->len < EVIDENCE_BYTES; i++) {
        const struct db_row *row = &result->rows[i];
        for (size_t column = 0; column < row->n_columns; column++)
            g_string_append_printf(text, "%s%s", row->cells[column] ? row->cells[column] : "-",
                                   column + 1 < row->n_columns ? " | " : "\n");
    }
    g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)MIN(text->len, EVIDENCE_BYTES));
    finding_add(arena, finding, name, valid);
}

static void inspect(Finding *finding, struct node *node, struct arena *arena)
{
    struct error err;
    g_autoptr(Db) db = db_connect(node_address(node), INSPECTION_MS, &err);
    if (!db) {
        finding_add(arena, finding, "activity", arena_printf(arena, "unknown: %s", err.message));
        return;
    }
    for (const struct named_query *query = phrases_of(node_server(node))->inspections; query->name; query++) {
        const struct db_result *result = db_query(db, query->sql, INSPECTION_MS);
        if (result->status == DB_OK)
            add_table(finding, query->name, result, arena);
        else if (result->status != DB_REFUSED)
            finding_add(arena, finding, query->name, arena_printf(arena, "unknown: %s", result->message));
    }
}

void hang_add_evidence(Finding *finding, struct node *node, int backend, struct arena *arena)
{
    inspect(finding, node, arena);
    finding_add(arena, finding, "stack", node_stacks(node, backend, finding, arena));
    finding_add(arena, finding, "log", node_log_tail(node, arena));
}

void hang_report(struct recorder *recorder, const Finding *finding)
{
    if (recorder_halted(recorder))
        return;
    recorder_finding(recorder, finding);
    recorder_halt(recorder);
}
