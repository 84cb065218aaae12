#include "unit.h"

#include <string.h>

#include "agent/workload/features.h"
#include "agent/workload/workload.h"
#include "common/message.h"

enum { SEEDS = 12, ACTIONS = 150 };

typedef void visitor(const Statement *statement, void *context);

static void visit_operation(const Operation *operation, visitor *visit, void *context)
{
    if (operation->statement)
        visit(operation->statement, context);
    for (size_t i = 0; operation->comparison && i < operation->comparison->n_sides; i++) {
        const Side *side = operation->comparison->sides[i];
        for (size_t j = 0; j < side->n_before; j++)
            visit(side->before[j], context);
        visit(side->query, context);
    }
}

/* Visits the first statements of a worker that reads, for a few seeds on each flavor. */
static void visit_reads(Shape *shape, visitor *visit, void *context, struct arena *arena)
{
    Scenario *scenario = MESSAGE_NEW(arena, scenario);
    ServerInfo *server = MESSAGE_NEW(arena, server_info);
    WorkerGroup *group = MESSAGE_NEW(arena, worker_group);
    scenario->shape = shape;
    group->actions = "reads";
    Weight *isolation = MESSAGE_NEW(arena, weight);
    isolation->name = "isolation";
    ARENA_PUSH(arena, group, weights, isolation);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        server->flavor = seed % 2 ? FLAVOR__POSTGRES : FLAVOR__MYSQL;
        server->version = seed % 2 ? 180000 : 80400;
        struct workload workload = {
            seed, scenario, server, false, &(struct workload_worker){"reader", group, .read_only = true}, 1};
        struct epoch *epoch = epoch_new(&workload, 1);
        for (int action = 0; action < ACTIONS; action++) {
            struct script script = epoch_next_action(epoch, 0, arena);
            for (size_t i = 0; i < script.n_operations; i++)
                visit_operation(script.operations[i], visit, context);
        }
        epoch_free(epoch);
    }
}

static void check_parts(const Statement *statement, void *context)
{
    assert_null(strchr(statement->sql, '\n'));
    for (size_t i = 0; i < statement->n_parts; i++) {
        const Part *part = statement->parts[i];
        assert_in_range(part->end, part->start, strlen(statement->sql));
        for (size_t j = i + 1; j < statement->n_parts && statement->parts[j]->start < part->end; j++)
            assert_in_range(statement->parts[j]->end, part->start, part->end);
    }
    *(size_t *)context += statement->n_parts;
}

static void statements_are_one_line_and_their_parts_nest(void **state)
{
    size_t parts = 0;
    visit_reads(NULL, check_parts, &parts, *state);
    assert_true(parts > (size_t)SEEDS * ACTIONS);
}

struct search {
    const char *text;
    size_t hits;
};

static void count_text(const Statement *statement, void *context)
{
    struct search *search = context;
    search->hits += strstr(statement->sql, search->text) != NULL;
}

static void a_feature_shows_under_focus_and_never_without(void **state)
{
    static const char *const marks[][2] = {
        {"windows", " OVER ("},        {"lateral", "LATERAL "},     {"rollup", "ROLLUP"},
        {"outer_joins", "LEFT JOIN"},  {"exists", "EXISTS ("},      {"cte", "WITH RECURSIVE"},
        {"set_operations", "EXCEPT "}, {"full_joins", "FULL JOIN"}, {"using", "USING (id)"},
        {"samples", "TABLESAMPLE"},    {"own_functions", "late("},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        char *names[] = {(char *)marks[i][0]};
        Shape with = SHAPE__INIT, without = SHAPE__INIT;
        with.focus = without.without = names;
        with.n_focus = without.n_without = 1;
        struct search focused = {marks[i][1]}, muted = {marks[i][1]};
        visit_reads(&with, count_text, &focused, *state);
        visit_reads(&without, count_text, &muted, *state);
        assert_true(focused.hits > 0);
        if (muted.hits)
            fail_msg("%s shows without %s", muted.text, names[0]);
        arena_reset(*state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(statements_are_one_line_and_their_parts_nest),
        ARENA_TEST(a_feature_shows_under_focus_and_never_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
