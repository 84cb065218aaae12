#include "agent/executor/repair.h"

#include <string.h>

#include "agent/node/node.h"

enum { REPAIR_MS = 30000 };

static bool roll_back_prepared(struct session *session, struct db *db, const char *prefix, struct arena *arena)
{
    const struct phrases *phrases = session->execution->phrases;
    uint32_t limit_ms = execution_ms(session->execution, REPAIR_MS);
    const struct db_result *prepared = db_query(db, phrases->list_prepared, limit_ms);
    struct names ids = {0};
    for (size_t i = 0; i < prepared->n_rows; i++) {
        const char *id = prepared->rows[i].cells[prepared->rows[i].n_columns - 1];
        if (g_str_has_prefix(id, prefix))
            ARENA_PUSH(arena, &ids, items, db_quote_literal(arena, phrases->flavor, id));
    }
    bool settled = prepared->status == DB_OK;
    for (size_t i = 0; i < ids.n_items; i++)
        db_stream(db, arena_printf(arena, phrases->rollback_prepared_format, ids.items[i]), limit_ms, NULL);
    return settled && db_alive(db);
}

static void adopt(struct owned *owned, struct names listed, struct names candidates, const char *prefix)
{
    for (size_t i = 0; i < candidates.n_items; i++)
        if (g_str_has_prefix(candidates.items[i], prefix))
            owned_set(owned, candidates.items[i], names_contain(listed, candidates.items[i]));
}

bool repair_after_loss(struct session *session, GHashTable *doubts, bool commits_lost)
{
    struct execution *execution = session->execution;
    if (node_role(session->node) != NODE_PRIMARY)
        return true;
    g_autoptr(Arena) arena = arena_new();
    const char *prefix = arena_printf(arena, "%s_", session->name);
    struct error err;
    g_autoptr(Db) db = node_connect(session->node, &err);
    if (!db || !roll_back_prepared(session, db, prefix, arena))
        return false;
    if (!commits_lost && !g_hash_table_size(doubts))
        return true;

    struct names listed;
    if (!owned_in_catalog(db, node_server(session->node), execution_ms(execution, REPAIR_MS), &listed, arena))
        return false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, doubts);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        if (owned_is_name(name))
            owned_set(execution->owned, name, names_contain(listed, name));
    if (commits_lost) {
        adopt(execution->owned, listed, owned_expected(execution->owned, arena), prefix);
        adopt(execution->owned, listed, listed, prefix);
    }
    return true;
}

static bool left_by(const Operation *failed, const char *index)
{
    for (size_t i = 0; i < failed->n_makes; i++)
        if (strcmp(failed->makes[i], index) == 0)
            return true;
    return strstr(index, "_ccnew") || strstr(index, "_ccold");
}

bool repair_indexes(struct session *session, const Operation *failed)
{
    const char *listing = session->execution->phrases->list_invalid_indexes;
    if (!listing || !session_connected(session) || (failed && !strstr(failed->statement->sql, " CONCURRENTLY")))
        return false;
    g_autoptr(Arena) arena = arena_new();
    const struct db_result *invalid =
        session_send(session, &(struct batch){.lines = {&(struct line){listing, 0}, 1}, .keep_rows = true}).answer;
    struct names names = {0};
    struct names paths = {0};
    for (size_t i = 0; i < invalid->n_rows; i++) {
        const char *const *cells = invalid->rows[i].cells;
        if (!failed || left_by(failed, cells[0])) {
            ARENA_PUSH(arena, &names, items, arena_strdup(arena, cells[0]));
            ARENA_PUSH(arena, &paths, items, arena_strdup(arena, cells[1]));
        }
    }
    for (size_t i = 0; i < names.n_items && session_connected(session); i++)
        if (!session_send_sql(session, arena_printf(arena, "DROP INDEX IF EXISTS %s", paths.items[i])).rule)
            owned_set(session->execution->owned, names.items[i], false);
    return true;
}
