#include "agent/check/isolation_history.h"

#include <inttypes.h>
#include <string.h>

#include "agent/check/isolation_cycles.h"

struct use {
    uint32_t transaction;
    const struct access *access;
};

struct list {
    struct use *reads; /* of committed transactions that were promised committed data */
    size_t n_reads;
    struct use *appends;
    size_t n_appends;
};

struct analysis {
    const struct list_transaction *transactions;
    size_t count;
    struct arena *arena;
    struct edges edges;
    struct anomaly *anomaly;
};

static void tell_transaction(GString *story, const struct list_transaction *transaction, const char *only_key)
{
    static const char *const fates[] = {"committed", "aborted", "no answer"};
    g_string_append_printf(story, "\n%s, %s:\n", transaction->name, fates[transaction->fate]);
    for (size_t i = 0; i < transaction->n_accesses; i++) {
        const struct access *access = &transaction->accesses[i];
        if (transaction->last && g_strcmp0(access->key, only_key) != 0)
            continue;
        g_string_append_printf(story, "  %s; -- %s ", access->sql, access->key);
        if (access->appends)
            g_string_append_printf(story, "gets %" PRIu64, access->element);
        else
            g_string_append(story, access->n_elements ? "is" : "is empty");
        for (size_t j = 0; j < access->n_elements; j++)
            g_string_append_printf(story, " %" PRIu64, access->elements[j]);
        g_string_append(story, access->undone ? ", rolled back\n" : "\n");
    }
}

static void conclude(struct analysis *analysis, const char *code, const char *meaning, const GString *story)
{
    analysis->anomaly = ARENA_NEW(analysis->arena, struct anomaly);
    *analysis->anomaly = (struct anomaly){code, meaning, arena_strdup(analysis->arena, story->str)};
}

/* An anomaly between two uses of one list. */
static void blame(struct analysis *analysis, const char *code, const char *meaning, struct use one, struct use other)
{
    if (analysis->anomaly)
        return;
    g_autoptr(GString) story = g_string_new("");
    g_string_printf(story, "on %s\n", one.access->key);
    tell_transaction(story, &analysis->transactions[one.transaction], one.access->key);
    if (other.transaction != one.transaction)
        tell_transaction(story, &analysis->transactions[other.transaction], one.access->key);
    conclude(analysis, code, meaning, story);
}

static size_t place_of(const struct access *read, uint64_t element)
{
    size_t place = 0;
    while (place < read->n_elements && read->elements[place] != element)
        place++;
    return place;
}

static bool holds(const struct access *read, uint64_t element)
{
    return place_of(read, element) < read->n_elements;
}

static void depend(struct analysis *analysis, struct use from, struct use to, enum dependency dependency, bool leaps)
{
    if (from.transaction != to.transaction)
        ARENA_PUSH(analysis->arena, &analysis->edges, items,
                   ((struct edge){from.transaction, to.transaction, dependency, from.access->key, leaps}));
}

static enum fate fate_of(const struct analysis *analysis, struct use append)
{
    return append.access->undone ? FATE_ABORTED : analysis->transactions[append.transaction].fate;
}

/* `order` is the list's longest read, which shows whether an append with no answer happened. */
static bool happened(const struct analysis *analysis, struct use append, const struct access *order)
{
    enum fate fate = fate_of(analysis, append);
    return fate == FATE_COMMITTED || (fate == FATE_UNKNOWN && holds(order, append.access->element));
}

static void relate(struct analysis *analysis, struct use read, struct use append, const struct access *order)
{
    bool seen = holds(read.access, append.access->element);
    if (append.transaction == read.transaction) {
        bool before = append.access < read.access;
        /* What a savepoint undid was there for the reads inside it, and those are left out. */
        if (seen != (before && !append.access->undone))
            blame(analysis, "internal", "a transaction's read disagrees with its own appends", read, append);
    } else if (seen && fate_of(analysis, append) == FATE_ABORTED) {
        blame(analysis, "G1a", "a transaction read an append that was rolled back", read, append);
    } else if (seen) {
        depend(analysis, append, read, WRITE_READ, false);
    } else if (happened(analysis, append, order)) {
        if (analysis->transactions[read.transaction].last)
            blame(analysis, "lost-append", "a committed append is not in its list", read, append);
        size_t next = read.access->n_elements;
        depend(analysis, read, append, READ_WRITE,
               next >= order->n_elements || order->elements[next] != append.access->element);
    }
}

static void order_writes(struct analysis *analysis, const struct list *list, const struct access *order)
{
    for (size_t i = 0; i < list->n_appends; i++) {
        size_t place = place_of(order, list->appends[i].access->element);
        for (size_t j = 0; place < order->n_elements && j < list->n_appends; j++)
            if (happened(analysis, list->appends[j], order) &&
                place < place_of(order, list->appends[j].access->element))
                depend(analysis, list->appends[i], list->appends[j], WRITE_WRITE, false);
    }
}

/* Seeing one of a transaction's appends to a list means seeing all of them. */
static void check_whole(struct analysis *analysis, const struct list *list, struct use read)
{
    for (size_t i = 1; i < list->n_appends; i++) {
        struct use earlier = list->appends[i - 1], later = list->appends[i];
        if (earlier.transaction == later.transaction && later.transaction != read.transaction &&
            !later.access->undone && holds(read.access, earlier.access->element) &&
            !holds(read.access, later.access->element))
            blame(analysis, "G1b", "a transaction read a list that another had not finished writing", read, later);
    }
}

static void analyse_list(struct analysis *analysis, const struct list *list)
{
    if (!list->n_reads)
        return;
    struct use longest = list->reads[0];
    for (size_t i = 1; i < list->n_reads; i++)
        if (list->reads[i].access->n_elements > longest.access->n_elements)
            longest = list->reads[i];
    const struct access *order = longest.access;
    for (size_t i = 0; i < order->n_elements; i++)
        if (place_of(order, order->elements[i]) != i)
            blame(analysis, "duplicate", "a list holds one append twice", longest, longest);
    for (size_t i = 0; i < list->n_reads; i++) {
        struct use read = list->reads[i];
        for (size_t j = 0; j < list->n_appends; j++)
            relate(analysis, read, list->appends[j], order);
        check_whole(analysis, list, read);
        size_t size = read.access->n_elements * sizeof *order->elements;
        if (size && memcmp(read.access->elements, order->elements, size) != 0)
            blame(analysis, "incompatible-order", "two reads disagree on the order of a list", read, longest);
    }
    order_writes(analysis, list, order);
}

/* In the order of their first use. */
static GPtrArray *gather_lists(const struct analysis *analysis)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *lists = g_ptr_array_new();
    for (uint32_t i = 0; i < analysis->count; i++) {
        const struct list_transaction *transaction = &analysis->transactions[i];
        bool trusted = transaction->fate == FATE_COMMITTED && transaction->promise >= PROMISE_COMMITTED_READS;
        for (size_t j = 0; j < transaction->n_accesses; j++) {
            struct use use = {i, &transaction->accesses[j]};
            struct list *list = g_hash_table_lookup(by_key, use.access->key);
            if (!list) {
                list = ARENA_NEW(analysis->arena, struct list);
                g_hash_table_insert(by_key, (char *)use.access->key, list);
                g_ptr_array_add(lists, list);
            }
            if (use.access->appends)
                ARENA_PUSH(analysis->arena, list, appends, use);
            else if (trusted && !use.access->undone)
                ARENA_PUSH(analysis->arena, list, reads, use);
        }
    }
    return lists;
}

static void blame_cycle(struct analysis *analysis, struct edges cycle, const char *meaning)
{
    static const char *const links[] = {
        [WRITE_WRITE] = "appended before",
        [WRITE_READ] = "appended what was read by",
        [READ_WRITE] = "did not see the append of",
    };
    size_t counts[3] = {0};
    g_autoptr(GString) story = g_string_new("");
    for (size_t i = 0; i < cycle.n_items; i++) {
        const struct edge *edge = &cycle.items[i];
        counts[edge->dependency]++;
        g_string_append_printf(story, "on %s, %s %s %s\n", edge->key, analysis->transactions[edge->from].name,
                               links[edge->dependency], analysis->transactions[edge->to].name);
    }
    for (size_t i = 0; i < cycle.n_items; i++)
        tell_transaction(story, &analysis->transactions[cycle.items[i].from], cycle.items[i].key);
    const char *code = counts[READ_WRITE] > 1    ? "G2-item"
                       : counts[READ_WRITE] == 1 ? "G-single"
                       : counts[WRITE_READ]      ? "G1c"
                                                 : "G0";
    conclude(analysis, code, meaning, story);
}

/* A server that tracks reads by row version sees no conflict past a version that a weaker transaction made. */
static void drop_leaps_unless_all(struct analysis *analysis, const bool *members)
{
    if (!memchr(members, false, analysis->count - analysis->transactions[analysis->count - 1].last))
        return;
    struct edges *edges = &analysis->edges;
    size_t kept = 0;
    for (size_t i = 0; i < edges->n_items; i++)
        if (!edges->items[i].leaps)
            edges->items[kept++] = edges->items[i];
    edges->n_items = kept;
}

static void find_cycle(struct analysis *analysis)
{
    static const struct {
        enum promise promise;
        enum cycle_rule rule;
        const char *meaning;
    } rules[] = {
        {PROMISE_ORDERED_WRITES, NO_READ_WRITE, "transactions depend on each other's writes in a cycle"},
        {PROMISE_SNAPSHOT, READ_WRITES_APART, "transactions form a cycle that snapshot isolation forbids"},
        {PROMISE_SERIALIZABLE, ANY_CYCLE, "serializable transactions form a cycle"},
    };
    bool *members = ARENA_ARRAY(analysis->arena, bool, analysis->count);
    for (size_t i = 0; i < G_N_ELEMENTS(rules) && !analysis->anomaly; i++) {
        for (size_t j = 0; j < analysis->count; j++)
            members[j] = analysis->transactions[j].promise >= rules[i].promise;
        if (rules[i].rule == ANY_CYCLE)
            drop_leaps_unless_all(analysis, members);
        struct edges cycle = shortest_cycle(analysis->edges, members, analysis->count, rules[i].rule, analysis->arena);
        if (cycle.n_items)
            blame_cycle(analysis, cycle, rules[i].meaning);
    }
}

const struct anomaly *find_anomaly(const struct list_transaction *transactions, size_t count, struct arena *arena)
{
    struct analysis analysis = {.transactions = transactions, .count = count, .arena = arena};
    g_autoptr(GPtrArray) lists = gather_lists(&analysis);
    for (guint i = 0; i < lists->len && !analysis.anomaly; i++)
        analyse_list(&analysis, lists->pdata[i]);
    if (analysis.edges.n_items)
        find_cycle(&analysis);
    return analysis.anomaly;
}
