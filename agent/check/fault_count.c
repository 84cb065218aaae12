#include "agent/check/fault_count.h"

#include <string.h>

#include "agent/check/watch.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"

/* Any node may have been the primary. */
static const char *unchecked_keys(const struct execution *execution)
{
    const char *excuse = NULL;
    for (size_t i = 0; i < cluster_size(execution->cluster) && !excuse; i++)
        excuse =
            watch_setting_excuse(execution->watch, cluster_node_at(execution->cluster, i), "foreign_key_checks", "off");
    return excuse ? excuse : "";
}

void fault_count_judge(struct session *session, const Operation *operation, const struct db_result *answer)
{
    const char *count = db_first_cell(answer);
    if (!count)
        return;
    session_count_verdict(session, operation->check);
    if (strcmp(count, "0") == 0)
        return;
    struct arena *arena = session->arena;
    Finding *finding = finding_new(arena, FINDING_KIND__CORRUPTION, operation->check, node_name(session->node),
                                   "a table holds rows that its definition forbids");
    finding->sequence = operation->started;
    finding_add(arena, finding, "statement", operation->statement->sql);
    finding_add(arena, finding, "expected", "0");
    finding_add(arena, finding, "actual", count);
    if (strcmp(operation->check, "foreign_keys") == 0)
        finding->excuse = (char *)unchecked_keys(session->execution);
    recorder_finding(session->execution->recorder, finding);
}
