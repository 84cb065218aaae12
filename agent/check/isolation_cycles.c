#include "agent/check/isolation_cycles.h"

/* Each node stands here twice: as reached by a read-write edge, and as reached by another. The rule then only leaves
 * out links, and any cycle that remains is forbidden. */
struct link {
    uint32_t to;
    const struct edge *edge;
};

struct state {
    struct link *links;
    size_t n_links;
    uint32_t n_incoming; /* 0 once it is known to be on no cycle */
    uint32_t visitor;    /* the last search that reached it, from 1 */
    uint32_t depth, parent;
    const struct edge *via;
};

struct graph {
    struct state *states;
    uint32_t n_states;
    uint32_t *queue;
};

static void add_links(struct graph *graph, const struct edge *edge, enum cycle_rule rule, struct arena *arena)
{
    bool read_write = edge->dependency == READ_WRITE;
    bool marked = read_write && rule == READ_WRITES_APART;
    if (read_write && rule == NO_READ_WRITE)
        return;
    struct link link = {2 * edge->to + marked, edge};
    for (uint32_t after = 0; after <= (rule == READ_WRITES_APART && !marked); after++) {
        ARENA_PUSH(arena, &graph->states[2 * edge->from + after], links, link);
        graph->states[link.to].n_incoming++;
    }
}

/* Removes states that nothing leads to, again and again. Of a graph with no cycle, nothing is left. */
static void peel(struct graph *graph)
{
    size_t tail = 0;
    for (uint32_t i = 0; i < graph->n_states; i++)
        if (!graph->states[i].n_incoming)
            graph->queue[tail++] = i;
    for (size_t head = 0; head < tail; head++) {
        const struct state *state = &graph->states[graph->queue[head]];
        for (size_t i = 0; i < state->n_links; i++)
            if (--graph->states[state->links[i].to].n_incoming == 0)
                graph->queue[tail++] = state->links[i].to;
    }
}

static struct edges trace(const struct graph *graph, uint32_t last, const struct edge *closing, struct arena *arena)
{
    size_t length = graph->states[last].depth + 1;
    struct edges cycle = {ARENA_ARRAY(arena, struct edge, length), length};
    cycle.items[--length] = *closing;
    for (uint32_t at = last; length > 0; at = graph->states[at].parent)
        cycle.items[--length] = *graph->states[at].via;
    return cycle;
}

/* A breadth-first search for a cycle through `start` that is shorter than `best`. */
static void search(struct graph *graph, uint32_t start, struct edges *best, struct arena *arena)
{
    size_t tail = 0;
    graph->queue[tail++] = start;
    graph->states[start].depth = 0;
    for (size_t head = 0; head < tail; head++) {
        uint32_t at = graph->queue[head];
        const struct state *state = &graph->states[at];
        if (best->n_items && state->depth + 1 >= best->n_items)
            return;
        for (size_t i = 0; i < state->n_links; i++) {
            const struct link *link = &state->links[i];
            struct state *next = &graph->states[link->to];
            if (link->to == start) {
                *best = trace(graph, at, link->edge, arena);
                return;
            }
            if (next->visitor == start + 1)
                continue;
            next->visitor = start + 1;
            next->depth = state->depth + 1;
            next->parent = at;
            next->via = link->edge;
            graph->queue[tail++] = link->to;
        }
    }
}

struct edges shortest_cycle(struct edges edges, const bool *members, size_t n_nodes, enum cycle_rule rule,
                            struct arena *arena)
{
    struct graph graph = {ARENA_ARRAY(arena, struct state, 2 * n_nodes), (uint32_t)(2 * n_nodes),
                          ARENA_ARRAY(arena, uint32_t, 2 * n_nodes)};
    for (size_t i = 0; i < edges.n_items; i++)
        if (members[edges.items[i].from] && members[edges.items[i].to])
            add_links(&graph, &edges.items[i], rule, arena);
    peel(&graph);
    struct edges best = {0};
    for (uint32_t i = 0; i < graph.n_states; i++)
        if (graph.states[i].n_incoming)
            search(&graph, i, &best, arena);
    return best;
}
