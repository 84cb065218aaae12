#include "agent/check/replicas.h"

#include "agent/check/row_sets.h"

static struct row_set read_rows(struct visit *visit, const char *query, struct arena *arena)
{
    struct row_collector collector = {.arena = arena};
    db_stream(visit->db, query, visit_limit_ms(visit), &(struct db_reader){.row = row_collect, .context = &collector});
    return collector.set;
}

static void report(struct visit *primary, struct visit *replica, enum mismatch mismatch, const char *table)
{
    g_autoptr(Arena) arena = arena_new();
    struct watch *watch = primary->watch;
    const struct table_digest *wanted = contents_table(&primary->contents, table);
    const struct table_digest *found = contents_table(&replica->contents, table);
    Finding *finding =
        finding_new(arena, FINDING_KIND__REPLICATION, "replicas", node_name(replica->node), "on a replica, %s",
                    contents_difference(&primary->contents, &replica->contents, arena));
    const char *excuse = watch_divergence_excuse(watch);
    if (excuse)
        finding->excuse = (char *)excuse;
    if (mismatch != ROWS_DIFFER) {
        watch_report(watch, arena, finding, NULL, wanted ? wanted->schema : "no table",
                     found ? found->schema : "no table");
        return;
    }
    struct row_set expected = read_rows(primary, wanted->query, arena);
    struct row_set actual = read_rows(replica, wanted->query, arena);
    watch_report(watch, arena, finding, wanted->query, row_set_lacking(&expected, &actual, arena),
                 row_set_lacking(&actual, &expected, arena));
}

void replicas_check(const struct round *round)
{
    struct visit *primary = &round->visits[0];
    for (size_t i = 1; i < round->n_visits; i++) {
        const struct contents *expected = visit_contents(primary);
        const struct contents *actual = visit_contents(&round->visits[i]);
        if (!expected || !actual)
            continue;
        const char *table;
        enum mismatch mismatch = contents_compare(expected, actual, &table);
        primary->watch->verdicts[CHECK_REPLICAS]++;
        if (mismatch != NO_MISMATCH)
            report(primary, &round->visits[i], mismatch, table);
    }
}
