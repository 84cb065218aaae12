#include "unit.h"

#include <string.h>

#include "agent/reduce/tree.h"
#include "common/message.h"
#include "common/random.h"

struct writer {
    GString *text;
    Statement *statement;
    struct rng rng;
    uint32_t next_id;
    struct arena *arena;
};

static Part *open_part(struct writer *writer)
{
    Part *part = MESSAGE_NEW(writer->arena, part);
    part->id = ++writer->next_id;
    part->start = (uint32_t)writer->text->len;
    ARENA_PUSH(writer->arena, writer->statement, parts, part);
    return part;
}

/* A leaf such as v7, whose feature is its text, or a call such as f(v7, v8) with an optional "!" after it. */
static void write_term(struct writer *writer, const char *separator, int depth)
{
    Part *part = open_part(writer);
    part->separator = (char *)separator;
    part->type = 1;
    part->simplest = "nil";
    if (depth == 0 || rng_percent(&writer->rng, 25)) {
        part->feature = arena_printf(writer->arena, "v%u", part->id);
        g_string_append(writer->text, part->feature);
    } else {
        g_string_append(writer->text, "f(");
        for (uint32_t i = 0, count = 1 + rng_below(&writer->rng, 4); i < count; i++) {
            g_string_append(writer->text, i ? ", " : "");
            write_term(writer, ", ", depth - 1);
        }
        g_string_append(writer->text, ")");
        Part *mark = open_part(writer);
        mark->optional = true;
        mark->feature = "!";
        mark->end = (uint32_t)g_string_append(writer->text, "!")->len;
    }
    part->end = (uint32_t)writer->text->len;
}

/* The same term twice, with the same ids. */
static Operation *twins(uint64_t seed, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Operation *operation = MESSAGE_NEW(arena, operation);
    operation->statement = MESSAGE_NEW(arena, statement);
    for (int twin = 0; twin < 2; twin++) {
        write_term(&(struct writer){text, operation->statement, rng_stream(seed, "tree"), 0, arena}, "", 4);
        g_string_append(text, twin ? "" : "=");
    }
    operation->statement->sql = arena_strdup(arena, text->str);
    tree_normalize(operation, arena);
    return operation;
}

static void assert_sound(const Statement *statement)
{
    assert_true(g_regex_match_simple("^(nil|v\\d+|f\\((?1)(?:, (?1))*\\)!?)=\\1$", statement->sql, 0, 0));
    for (size_t i = 0; i < statement->n_parts; i++) {
        const Part *part = statement->parts[i];
        g_autofree char *text = g_strndup(statement->sql + part->start, part->end - part->start);
        if (*part->feature)
            assert_string_equal(text, part->feature);
        else
            assert_true(g_regex_match_simple("^(nil|v\\d+|f\\((?1)(?:, (?1))*\\)!?)$", text, 0, 0));
        size_t end = tree_end(statement, i);
        assert_true(end == statement->n_parts || statement->parts[end]->start >= part->end);
    }
}

static bool edit_at_random(Operation *operation, struct rng *rng, struct arena *arena)
{
    const Statement *statement = operation->statement;
    size_t index = rng_below(rng, statement->n_parts), inside = tree_end(statement, index) - index - 1;
    const Part *part = statement->parts[index];
    const Part *inner = inside ? statement->parts[index + 1 + rng_below(rng, inside)] : NULL;
    if (rng_percent(rng, 50))
        return tree_cut(operation, part->id, arena);
    if (inner && part->type && inner->type == part->type && rng_percent(rng, 70))
        return tree_hoist(operation, part->id, inner->id, arena);
    return *part->simplest && tree_replace(operation, part->id, part->simplest, arena);
}

static void edits_keep_the_text_and_its_parts_in_step(void **state)
{
    unsigned edits = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct rng rng = rng_stream(seed, "edits");
        Operation *operation = twins(seed, *state);
        for (int turn = 0; turn < 12; turn++) {
            Operation *copy = message_copy(*state, operation);
            if (!edit_at_random(copy, &rng, *state))
                continue;
            assert_sound(copy->statement);
            operation = copy;
            edits++;
        }
        arena_reset(*state);
    }
    assert_in_range(edits, 200, 720);
}

static Part *add_item(Statement *statement, uint32_t start, uint32_t end, const char *object, struct arena *arena)
{
    Part *part = MESSAGE_NEW(arena, part);
    part->id = start;
    part->start = start;
    part->end = end;
    part->separator = ", ";
    part->object = (char *)object;
    ARENA_PUSH(arena, statement, parts, part);
    return part;
}

static void an_object_goes_wherever_it_is_named_but_never_empties_a_list(void **state)
{
    Operation *operation = MESSAGE_NEW(*state, operation);
    Statement *statement = operation->statement = MESSAGE_NEW(*state, statement);
    statement->sql = "(a, b) (1, 2)";
    add_item(statement, 11, 12, "b", *state);
    add_item(statement, 1, 2, "a", *state);
    add_item(statement, 4, 5, "b", *state);
    add_item(statement, 8, 9, "a", *state);
    add_item(statement, 9, 400, "a", *state);
    add_item(statement, 7, 3, "b", *state);
    tree_normalize(operation, *state);
    assert_int_equal(statement->n_parts, 4);
    assert_true(tree_cut_object(operation, "b", *state));
    assert_string_equal(statement->sql, "(a) (1)");
    assert_false(tree_cut_object(operation, "a", *state));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(edits_keep_the_text_and_its_parts_in_step),
        ARENA_TEST(an_object_goes_wherever_it_is_named_but_never_empties_a_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
