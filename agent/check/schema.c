#include "agent/check/schema.h"

#include "agent/check/watch.h"
#include "agent/node/node.h"
#include "agent/trial/recorder.h"

enum { CATALOG_MS = 60000 };

/* Reports the first of `names` that `others` lacks. The plan then follows the server, so each is reported once. */
static void report_surplus(struct session *session, struct names names, struct names others, bool on_server,
                           struct arena *arena)
{
    struct execution *execution = session->execution;
    Finding *finding = NULL;
    for (size_t i = 0; i < names.n_items; i++) {
        const char *name = names.items[i];
        if (names_contain(others, name))
            continue;
        owned_set(execution->owned, name, on_server);
        if (!finding)
            finding = finding_new(arena, FINDING_KIND__CORRUPTION, "structure", node_name(session->node),
                                  "the catalog %s '%s'", on_server ? "has an extra" : "lacks", name);
        finding_add(arena, finding, on_server ? "extra" : "missing", name);
    }
    if (!finding)
        return;
    const char *excuse = watch_loss_excuse(execution->watch);
    finding->code = "schema";
    finding->excuse = excuse ? (char *)excuse : "";
    finding->sequence = recorder_sequence(execution->recorder);
    recorder_finding(execution->recorder, finding);
}

void schema_check(struct session *primary)
{
    struct execution *execution = primary->execution;
    g_autoptr(Arena) arena = arena_new();
    struct names listed;
    if (!session_connected(primary) ||
        !owned_in_catalog(primary->db, node_server(primary->node), execution_ms(execution, CATALOG_MS), &listed, arena))
        return;
    struct names expected = owned_expected(execution->owned, arena);
    report_surplus(primary, expected, listed, false, arena);
    report_surplus(primary, listed, expected, true, arena);
    session_count_verdict(primary, "schema");
}
