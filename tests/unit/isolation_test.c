#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "agent/check/isolation_cycles.h"
#include "agent/check/isolation_history.h"
#include "common/random.h"

struct transactions {
    struct list_transaction *items;
    size_t n_items;
};

/* Transactions have "|" between them. "x+1" appends, "x=12" reads the elements 1 and 2, and a "~" before either undoes
 * it. The other words are a promise (w, c, s; else serializable), "aborted", "unknown" and "last". */
static struct transactions parse(struct arena *arena, const char *text)
{
    struct transactions all = {0};
    g_auto(GStrv) parts = g_strsplit(text, " | ", 0);
    for (char **part = parts; *part; part++) {
        struct list_transaction one = {.name = arena_printf(arena, "T%zu", all.n_items + 1),
                                       .promise = PROMISE_SERIALIZABLE};
        g_auto(GStrv) words = g_strsplit(*part, " ", 0);
        for (char **word = words; *word; word++) {
            const char *at = *word + (**word == '~');
            one.last |= g_str_equal(at, "last");
            one.fate = g_str_equal(at, "aborted") ? FATE_ABORTED : g_str_equal(at, "unknown") ? FATE_UNKNOWN : one.fate;
            if (!at[1])
                one.promise = (enum promise)strcspn("wcs", at);
            if (at[1] != '+' && at[1] != '=')
                continue;
            struct access access = {arena_printf(arena, "%c", *at), at[1] == '+', at != *word,
                                    strtoull(at + 2, NULL, 10), .sql = "SQL"};
            for (const char *digit = at + 2; !access.appends && *digit; digit++)
                ARENA_PUSH(arena, &access, elements, (uint64_t)(*digit - '0'));
            ARENA_PUSH(arena, &one, accesses, access);
        }
        ARENA_PUSH(arena, &all, items, one);
    }
    return all;
}

static void textbook_histories_get_their_names(void **state)
{
    static const char *const cases[][2] = {
        {"x+1 | x=1 x+2 | x=12", ""},
        {"w x+1 y+4 | w x+2 y+3 | x=12 y=34", "G0"},
        {"x+1 aborted | c x=1", "G1a"},
        {"~x+1 | c x=1", "G1a"},
        {"x+1 aborted | w x=1", ""},
        {"x+1 aborted | x=1 aborted", ""},
        {"x+1 x+2 | c x=1", "G1b"},
        {"x+1 ~x+2 | x=1", ""},
        {"c x+1 y=2 | c y+2 x=1", "G1c"},
        {"s x= y=2 | s x+1 y+2", "G-single"},
        {"c x= y=2 | s x+1 y+2", ""},
        {"s x= x+2 | s x+1 | x=12", "G-single"},
        {"x= y+1 | y= x+2", "G2-item"},
        {"s x= y+1 | s y= x+2", ""},
        {"s x+1 | s y+2 | s x=1 y= | s x= y=2", "G2-item"},
        {"x= y+1 | y= x+2 unknown", ""},
        {"x= y=1 | x+2 y+1 unknown | x=2", "G-single"},
        {"x+1 x=", "internal"},
        {"x+1 | x=11", "duplicate"},
        {"c x=12 | c x=21", "incompatible-order"},
        {"x+1 | c last x=", "lost-append"},
        {"x+1 unknown | c last x=", ""},
        {"x= y+1 | y= x+2 | c last x=2 y=1", "G2-item"},
        {"x= y+1 | c z+9 | y= x+3 | c last x=3 y=1 z=9", "G2-item"},
        {"x= y+1 | c x+2 | x+3 y= | c last x=23 y=1", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct transactions history = parse(*state, cases[i][0]);
        const struct anomaly *anomaly = find_anomaly(history.items, history.n_items, *state);
        if (!g_str_equal(anomaly ? anomaly->code : "", cases[i][1]))
            fail_msg("%s: %s", cases[i][0], anomaly ? anomaly->code : "no anomaly");
    }
}

static void the_story_tells_the_shortest_cycle_alone(void **state)
{
    struct transactions history = parse(*state, "a= b+1 | b= c+2 | c= a+3 | x= y+4 | y= x+5");
    const char *story = find_anomaly(history.items, history.n_items, *state)->story;
    assert_non_null(strstr(story, "on x, T4 did not see the append of T5\n"));
    assert_non_null(strstr(story, "T5, committed:\n  SQL; -- y is empty\n  SQL; -- x gets 5\n"));
    assert_null(strstr(story, "T1"));
}

/* A small server that keeps versions, and gives the promise that it is asked to. */
enum { KEYS = 4, CLIENTS = 4, STEPS = 150 };

struct client {
    struct list_transaction transaction;
    size_t snapshot[KEYS];
};

struct server {
    struct arena *arena;
    enum promise promise;
    struct access lists[KEYS];
    const struct client *writers[KEYS];
    struct transactions history;
};

static void finish(struct server *server, struct client *client, bool commits)
{
    struct list_transaction *transaction = &client->transaction;
    for (size_t i = 0; i < transaction->n_accesses && server->promise == PROMISE_SERIALIZABLE; i++) {
        int key = *transaction->accesses[i].key - 'a';
        commits &= client->snapshot[key] == server->lists[key].n_elements;
    }
    for (size_t i = 0; i < transaction->n_accesses; i++) {
        int key = *transaction->accesses[i].key - 'a';
        if (transaction->accesses[i].appends && commits)
            ARENA_PUSH(server->arena, &server->lists[key], elements, transaction->accesses[i].element);
        if (server->writers[key] == client)
            server->writers[key] = NULL;
    }
    transaction->fate = commits ? FATE_COMMITTED : FATE_ABORTED;
    ARENA_PUSH(server->arena, &server->history, items, *transaction);
    *client = (struct client){0};
}

/* An `element` of 0 reads. */
static void use_list(struct server *server, struct client *client, int key, uint64_t element)
{
    struct list_transaction *transaction = &client->transaction;
    for (int i = 0; i < KEYS && (!transaction->n_accesses || server->promise < PROMISE_SNAPSHOT); i++)
        client->snapshot[i] = server->lists[i].n_elements;
    bool blocked = server->writers[key] && server->writers[key] != client;
    if (element && (blocked || client->snapshot[key] < server->lists[key].n_elements)) {
        finish(server, client, false);
        return;
    }
    struct access access = {arena_printf(server->arena, "%c", 'a' + key), element, .element = element, .sql = "SQL"};
    if (element)
        server->writers[key] = client;
    for (size_t i = 0; !element && i < client->snapshot[key]; i++)
        ARENA_PUSH(server->arena, &access, elements, server->lists[key].elements[i]);
    for (size_t i = 0; !element && i < transaction->n_accesses; i++)
        if (transaction->accesses[i].appends && *transaction->accesses[i].key == *access.key)
            ARENA_PUSH(server->arena, &access, elements, transaction->accesses[i].element);
    ARENA_PUSH(server->arena, transaction, accesses, access);
}

/* `lost_percent` of the transactions are left out, and as many get no answer. */
static bool blamed(uint64_t seed, enum promise given, enum promise claimed, unsigned lost_percent)
{
    g_autoptr(Arena) arena = arena_new();
    struct rng rng = rng_stream(seed, "history");
    struct server server = {.arena = arena, .promise = given};
    struct client clients[CLIENTS] = {0};
    for (uint64_t step = 1; step <= STEPS; step++) {
        struct client *client = &RNG_PICK(&rng, clients);
        int key = (int)rng_below(&rng, KEYS);
        if (rng_percent(&rng, 25))
            finish(&server, client, rng_percent(&rng, 90));
        else
            use_list(&server, client, key, rng_percent(&rng, 35) ? step : 0);
    }
    struct transactions known = {0};
    for (size_t i = 0; i < server.history.n_items; i++) {
        struct list_transaction transaction = server.history.items[i];
        transaction.name = "T";
        transaction.promise = claimed;
        transaction.fate = rng_percent(&rng, lost_percent) ? FATE_UNKNOWN : transaction.fate;
        if (!rng_percent(&rng, lost_percent))
            ARENA_PUSH(arena, &known, items, transaction);
    }
    return find_anomaly(known.items, known.n_items, arena);
}

static void no_part_of_a_correct_history_is_blamed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++)
        for (enum promise given = PROMISE_COMMITTED_READS; given <= PROMISE_SERIALIZABLE; given++)
            for (enum promise claimed = PROMISE_ORDERED_WRITES; claimed <= given; claimed++)
                assert_false(blamed(seed, given, claimed, seed % 2 * 20));
}

static void a_level_one_weaker_than_claimed_is_caught(void **state)
{
    (void)state;
    for (enum promise given = PROMISE_COMMITTED_READS; given < PROMISE_SERIALIZABLE; given++) {
        int caught = 0;
        for (uint64_t seed = 0; seed < 100; seed++)
            caught += blamed(seed, given, given + 1, 0);
        assert_in_range(caught, 30, 100);
    }
}

static bool may_follow(const struct edge *before, const struct edge *after, enum cycle_rule rule)
{
    bool both = before->dependency == READ_WRITE && after->dependency == READ_WRITE;
    return before->to == after->from &&
           (rule == ANY_CYCLE || (rule == NO_READ_WRITE ? after->dependency != READ_WRITE : !both));
}

/* Whether `more` edges lead from `last` back to `first`. */
static bool closes(struct edges edges, const struct edge *first, const struct edge *last, size_t more,
                   enum cycle_rule rule)
{
    for (size_t i = 0; more && i < edges.n_items; i++)
        if (may_follow(last, &edges.items[i], rule) && closes(edges, first, &edges.items[i], more - 1, rule))
            return true;
    return !more && may_follow(last, first, rule);
}

static size_t shortest_by_trying_all(struct edges edges, enum cycle_rule rule)
{
    for (size_t length = 1; length <= edges.n_items; length++)
        for (size_t i = 0; i < edges.n_items; i++)
            if (closes(edges, &edges.items[i], &edges.items[i], length - 1, rule))
                return length;
    return 0;
}

static void the_search_agrees_with_trying_every_walk(void **state)
{
    enum { NODES = 6 };
    const bool members[NODES] = {true, true, true, true, true, true};
    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct rng rng = rng_stream(seed, "graph");
        enum cycle_rule rule = (enum cycle_rule)(seed % 3);
        struct edges edges = {0};
        for (int64_t i = rng_between(&rng, 3, 9); i > 0; i--) {
            struct edge edge = {.from = rng_below(&rng, NODES)};
            edge.to = (edge.from + 1 + rng_below(&rng, NODES - 1)) % NODES;
            edge.dependency = rng_percent(&rng, 50) ? READ_WRITE : WRITE_READ;
            ARENA_PUSH(*state, &edges, items, edge);
        }
        struct edges cycle = shortest_cycle(edges, members, NODES, rule, *state);
        assert_int_equal(cycle.n_items, shortest_by_trying_all(edges, rule));
        for (size_t i = 0; i < cycle.n_items; i++)
            assert_true(may_follow(&cycle.items[i], &cycle.items[(i + 1) % cycle.n_items], rule));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(textbook_histories_get_their_names),
        ARENA_TEST(the_story_tells_the_shortest_cycle_alone),
        cmocka_unit_test(no_part_of_a_correct_history_is_blamed),
        cmocka_unit_test(a_level_one_weaker_than_claimed_is_caught),
        ARENA_TEST(the_search_agrees_with_trying_every_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
