#include <string.h>

#include "agent/check/isolation.h"
#include "agent/check/row_sets.h"

/* The first answer to a question in this transaction. */
struct snapshot_read {
    struct deed deed;
    struct row_set rows;
    uint64_t hash;
};

void snapshots_observe(struct watch_session *session, const struct deed *deed, const struct db_result *result)
{
    struct transaction *transaction = &session->transaction;
    struct arena *arena = session->arena;
    if (transaction->level < WATCHED__LEVEL__LEVEL_REPEATABLE_READ)
        return;
    struct snapshot_read read = {.deed = *deed};
    for (size_t i = 0; i < result->n_rows; i++) {
        row_set_add(&read.rows, &result->rows[i], arena);
        read.hash += read.rows.rows[i].hash;
    }
    for (size_t i = 0; i < transaction->n_reads; i++) {
        struct snapshot_read *first = &transaction->reads[i];
        if (strcmp(first->deed.watched->question, deed->watched->question) != 0)
            continue;
        session->watch->verdicts[CHECK_ISOLATION]++;
        if (first->hash == read.hash)
            return;
        const char *place = node_role(session->node) == NODE_REPLICA ? " on a replica" : "";
        Finding *finding = finding_new(arena, FINDING_KIND__ISOLATION, "isolation", node_name(session->node),
                                       "a snapshot%s gave two answers to one question", place);
        finding->sequence = deed->started;
        finding_add(arena, finding, "first_statement", first->deed.sql);
        watch_report(session->watch, arena, finding, deed->sql, row_set_lacking(&first->rows, &read.rows, arena),
                     row_set_lacking(&read.rows, &first->rows, arena));
        return;
    }
    ARENA_PUSH(arena, transaction, reads, read);
}
