/* Records list transactions, and has them analysed in batches. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/check/isolation.h"
#include "agent/check/isolation_history.h"
#include "agent/check/ledger.h"

enum { BATCH_SIZE = 1500 };

/* What each server documents. MySQL's repeatable read lets a write act on rows that its snapshot does not show. */
static const enum promise promises[][WATCHED__LEVEL__LEVEL_SERIALIZABLE + 1] = {
    [FLAVOR__POSTGRES] = {PROMISE_COMMITTED_READS, PROMISE_COMMITTED_READS, PROMISE_COMMITTED_READS, PROMISE_SNAPSHOT,
                          PROMISE_SERIALIZABLE},
    [FLAVOR__MYSQL] = {PROMISE_ORDERED_WRITES, PROMISE_ORDERED_WRITES, PROMISE_COMMITTED_READS, PROMISE_COMMITTED_READS,
                       PROMISE_SERIALIZABLE},
};

/* Transactions of one node, between two disturbances of it: a crash may take appends that were seen. */
struct batch {
    struct arena *arena;
    struct node *node;
    uint32_t disturbances;
    struct list_transaction *transactions;
    size_t n_transactions;
    const char **tables;
    size_t n_tables;
    int64_t lowest_key;
};

struct lists {
    pthread_mutex_t lock;
    struct batch batch;
};

static struct batch empty_batch(void)
{
    return (struct batch){.arena = arena_new(), .lowest_key = INT64_MAX};
}

struct lists *lists_new(void)
{
    struct lists *lists = g_new(struct lists, 1);
    pthread_mutex_init(&lists->lock, NULL);
    lists->batch = empty_batch();
    return lists;
}

void lists_free(struct lists *lists)
{
    arena_free(lists->batch.arena);
    pthread_mutex_destroy(&lists->lock);
    g_free(lists);
}

void lists_observe(struct watch_session *session, struct deed *deed, const struct db_result *result)
{
    const ListAccess *access = deed->watched->list;
    const char *cell = db_first_cell(result);
    if (access->kind == LIST_ACCESS__KIND__OPEN_WINDOW) {
        session->has_window = cell != NULL;
        session->window = cell ? strtoll(cell, NULL, 10) : 0;
        return;
    }
    deed->key = session->window + access->slot;
    deed->answer = arena_strdup(session->arena, cell ? cell : "");
}

/* Analyses the batch, and frees it. */
static void judge(struct watch *watch, struct batch *batch)
{
    g_autoptr(Arena) arena = batch->arena;
    if (!batch->n_transactions)
        return;
    const struct anomaly *anomaly = find_anomaly(batch->transactions, batch->n_transactions, arena);
    watch->verdicts[CHECK_ISOLATION] += batch->n_transactions;
    if (!anomaly)
        return;
    Finding *finding =
        finding_new(arena, FINDING_KIND__ISOLATION, "isolation", node_name(batch->node), "%s", anomaly->meaning);
    finding->code = (char *)anomaly->code;
    finding_add(arena, finding, "history", anomaly->story);
    recorder_finding(watch->recorder, finding);
}

static struct access access_of(struct arena *arena, const char *table, int64_t key, const char *list, const char *sql)
{
    struct access access = {.key = arena_printf(arena, "%s[%" PRId64 "]", table, key), .sql = sql};
    for (char *end; list && *list; list = end + (*end != '\0'))
        ARENA_PUSH(arena, &access, elements, strtoull(list, &end, 10));
    return access;
}

static bool has_table(const struct batch *batch, const char *table)
{
    for (size_t i = 0; i < batch->n_tables; i++)
        if (g_str_equal(batch->tables[i], table))
            return true;
    return false;
}

/* An append that matched no row did nothing. */
static bool touches_list(const struct deed *deed)
{
    const ListAccess *list = deed->watched->list;
    return list &&
           (list->kind == LIST_ACCESS__KIND__READ || (list->kind == LIST_ACCESS__KIND__APPEND && deed->matched));
}

static void record(struct batch *batch, const struct watch_session *session, enum ending ending)
{
    static const enum fate fates[] = {
        [COMMITTED] = FATE_COMMITTED, [ROLLED_BACK] = FATE_ABORTED, [IN_DOUBT] = FATE_UNKNOWN};
    const struct transaction *transaction = &session->transaction;
    struct arena *arena = batch->arena;
    struct list_transaction recorded = {
        .name = arena_printf(arena, "%s@%" PRIu64, session->worker, transaction->started),
        .promise = promises[node_server(session->node)->flavor]
                           [MIN((unsigned)transaction->level, WATCHED__LEVEL__LEVEL_SERIALIZABLE)],
        .fate = fates[ending],
    };
    for (size_t i = 0; i < transaction->n_deeds; i++) {
        const struct deed *deed = &transaction->deeds[i];
        if (!touches_list(deed))
            continue;
        bool appends = deed->watched->list->kind == LIST_ACCESS__KIND__APPEND;
        struct access access = access_of(arena, deed->watched->table, deed->key, appends ? NULL : deed->answer,
                                         arena_strdup(arena, deed->sql));
        access.appends = appends;
        access.undone = deed->undone;
        access.element = deed->watched->list->element;
        ARENA_PUSH(arena, &recorded, accesses, access);
        if (!has_table(batch, deed->watched->table))
            ARENA_PUSH(arena, batch, tables, arena_strdup(arena, deed->watched->table));
        batch->lowest_key = MIN(batch->lowest_key, deed->key);
    }
    batch->node = session->node;
    batch->disturbances = transaction->disturbances;
    ARENA_PUSH(arena, batch, transactions, recorded);
}

static bool undisturbed(const struct node *node, uint32_t disturbances)
{
    return node_state(node) == NODE_RUNNING && node_disturbances(node) == disturbances;
}

void lists_end(struct watch_session *session, enum ending ending)
{
    struct lists *lists = session->watch->lists;
    const struct transaction *transaction = &session->transaction;
    bool touches = false;
    for (size_t i = 0; i < transaction->n_deeds; i++)
        touches |= touches_list(&transaction->deeds[i]);
    bool drops = drops_table(transaction->deeds[0].watched);
    if (!drops && (!touches || !undisturbed(session->node, transaction->disturbances)))
        return;

    struct batch full = {0};
    pthread_mutex_lock(&lists->lock);
    struct batch *batch = &lists->batch;
    bool continues = batch->node == session->node && batch->disturbances == transaction->disturbances &&
                     batch->n_transactions < BATCH_SIZE;
    if (drops ? has_table(batch, transaction->deeds[0].watched->table) : !continues) {
        full = *batch;
        *batch = empty_batch();
    }
    if (touches)
        record(batch, session, ending);
    pthread_mutex_unlock(&lists->lock);
    judge(session->watch, &full);
}

/* Adds a transaction that reads every list, which shows the order of appends that nobody else has read. */
static void read_last(struct visit *visit, struct batch *batch)
{
    struct arena *arena = batch->arena;
    struct list_transaction reader = {.name = "the last read", .promise = PROMISE_COMMITTED_READS, .last = true};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < batch->n_tables; i++) {
        const char *sql =
            arena_printf(arena, "SELECT k, v FROM %s WHERE k >= %" PRId64, batch->tables[i], batch->lowest_key);
        const struct db_result *result = visit_query(visit, CHECK_ISOLATION, sql);
        if (!result || result->truncated)
            return;
        for (size_t j = 0; j < result->n_rows; j++) {
            const char *const *cells = result->rows[j].cells;
            struct access access = access_of(arena, batch->tables[i], strtoll(cells[0], NULL, 10), cells[1], sql);
            ARENA_PUSH(arena, &reader, accesses, access);
            g_hash_table_add(seen, (char *)access.key);
        }
    }
    for (size_t i = 0; i < batch->n_transactions; i++) {
        for (size_t j = 0; j < batch->transactions[i].n_accesses; j++) {
            const char *key = batch->transactions[i].accesses[j].key;
            if (g_hash_table_add(seen, (char *)key))
                ARENA_PUSH(arena, &reader, accesses, ((struct access){.key = key, .sql = "SELECT k, v"}));
        }
    }
    ARENA_PUSH(arena, batch, transactions, reader);
}

void lists_check(const struct round *round)
{
    struct visit *primary = &round->visits[0];
    struct batch batch = primary->watch->lists->batch;
    primary->watch->lists->batch = empty_batch();
    if (batch.node == primary->node && undisturbed(batch.node, batch.disturbances))
        read_last(primary, &batch);
    judge(primary->watch, &batch);
}
