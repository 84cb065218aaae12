#include "agent/reduce/tree.h"

#include <string.h>

#include "agent/executor/transcript.h"

static void add_statements(struct statements *list, Statement *const *items, size_t count, struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        if (items[i])
            ARENA_PUSH(arena, list, items, items[i]);
}

struct statements tree_statements(const Operation *operation, struct arena *arena)
{
    struct statements list = {0};
    add_statements(&list, &operation->statement, 1, arena);
    for (size_t i = 0; operation->comparison && i < operation->comparison->n_sides; i++) {
        const Side *side = operation->comparison->sides[i];
        add_statements(&list, side->before, side->n_before, arena);
        add_statements(&list, &side->query, 1, arena);
        add_statements(&list, side->after, side->n_after, arena);
    }
    return list;
}

static int compare_spans(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    const Part *left = *(Part *const *)a, *right = *(Part *const *)b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->end < right->end) - (left->end > right->end);
}

static void drop_empty_parts(Statement *statement)
{
    size_t length = strlen(statement->sql), kept = 0;
    for (size_t i = 0; i < statement->n_parts; i++)
        if (statement->parts[i]->start < statement->parts[i]->end && statement->parts[i]->end <= length)
            statement->parts[kept++] = statement->parts[i];
    statement->n_parts = kept;
}

void tree_normalize(Operation *operation, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    for (size_t i = 0; i < list.n_items; i++) {
        Statement *statement = list.items[i];
        drop_empty_parts(statement);
        g_qsort_with_data(statement->parts, (int)statement->n_parts, sizeof(Part *), compare_spans, NULL);
    }
}

static size_t index_of(const Statement *statement, uint32_t id, size_t from, size_t to)
{
    while (from < to && statement->parts[from]->id != id)
        from++;
    return from;
}

struct place tree_find(const Operation *operation, uint32_t id, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    for (size_t i = 0; i < list.n_items; i++) {
        size_t index = index_of(list.items[i], id, 0, list.items[i]->n_parts);
        if (index < list.items[i]->n_parts)
            return (struct place){list.items[i], index};
    }
    return (struct place){0};
}

size_t tree_end(const Statement *statement, size_t index)
{
    size_t end = index + 1;
    while (end < statement->n_parts && statement->parts[end]->end <= statement->parts[index]->end)
        end++;
    return end;
}

bool tree_is_simplest(const Statement *statement, const Part *part)
{
    size_t length = part->end - part->start;
    return strlen(part->simplest) == length && memcmp(statement->sql + part->start, part->simplest, length) == 0;
}

void tree_add_features(const Operation *operation, Finding *finding, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    for (size_t i = 0; i < list.n_items; i++) {
        Statement telling = STATEMENT__INIT;
        for (size_t j = 0; j < list.items[i]->n_parts; j++)
            if (!tree_is_simplest(list.items[i], list.items[i]->parts[j]))
                ARENA_PUSH(arena, &telling, parts, list.items[i]->parts[j]);
        statement_add_features(&telling, finding, arena);
    }
}

static void remove_parts(Statement *statement, size_t from, size_t to)
{
    memmove(statement->parts + from, statement->parts + to, (statement->n_parts - to) * sizeof(Part *));
    statement->n_parts -= to - from;
}

static uint32_t moved(uint32_t offset, uint32_t start, uint32_t end, uint32_t length)
{
    if (offset <= start)
        return offset;
    return offset < end ? start : offset - (end - start) + length;
}

/* Parts that lay inside the span become empty. */
static void splice(Statement *statement, uint32_t start, uint32_t end, const char *text, struct arena *arena)
{
    statement->sql = arena_printf(arena, "%.*s%s%s", (int)start, statement->sql, text, statement->sql + end);
    uint32_t length = (uint32_t)strlen(text);
    for (size_t i = 0; i < statement->n_parts; i++) {
        Part *part = statement->parts[i];
        part->start = moved(part->start, start, end, length);
        part->end = moved(part->end, start, end, length);
    }
}

static bool cut(Statement *statement, size_t index, struct arena *arena)
{
    const Part *part = statement->parts[index];
    uint32_t start = part->start, end = part->end, gap = (uint32_t)strlen(part->separator);
    if (gap == 0 && !part->optional)
        return false;
    if (g_str_has_prefix(statement->sql + end, part->separator))
        end += gap;
    else if (start >= gap && g_str_has_prefix(statement->sql + start - gap, part->separator))
        start -= gap;
    else
        return false;
    splice(statement, start, end, "", arena);
    return true;
}

/* What a part said about its old text no longer holds. */
static void forget_text(Part *part)
{
    part->feature = part->simplest = (char *)"";
}

static bool replace(Statement *statement, size_t index, const char *text, struct arena *arena)
{
    Part *part = statement->parts[index];
    remove_parts(statement, index + 1, tree_end(statement, index));
    splice(statement, part->start, part->end, text, arena);
    if (!part->count)
        forget_text(part);
    return true;
}

/* The outer part stays as a mere frame, since it knows how the place may be cut. */
static bool hoist(Statement *statement, size_t index, uint32_t id, struct arena *arena)
{
    size_t end = tree_end(statement, index), found = index_of(statement, id, index + 1, end);
    if (found == end)
        return false;
    Part *outer = statement->parts[index], *inner = statement->parts[found];
    remove_parts(statement, tree_end(statement, found), end);
    remove_parts(statement, index + 1, found);
    splice(statement, inner->end, outer->end, "", arena);
    splice(statement, outer->start, inner->start, "", arena);
    forget_text(outer);
    outer->type = 0;
    outer->count = inner->optional = false;
    inner->separator = (char *)"";
    return true;
}

struct edit {
    uint32_t id;
    const char *text;      /* replace the part by this, */
    const uint32_t *inner; /* or by this part, or else cut it */
};

static bool apply(Statement *statement, size_t index, const struct edit *edit, struct arena *arena)
{
    if (edit->text)
        return replace(statement, index, edit->text, arena);
    return edit->inner ? hoist(statement, index, *edit->inner, arena) : cut(statement, index, arena);
}

/* Goes backwards, so that an edit moves no part that is still to come. */
static bool apply_everywhere(Operation *operation, const struct edit *edit, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    bool found = false;
    for (size_t i = 0; i < list.n_items; i++) {
        Statement *statement = list.items[i];
        for (size_t index = statement->n_parts; index-- > 0;) {
            if (statement->parts[index]->id != edit->id)
                continue;
            if (!apply(statement, index, edit, arena))
                return false;
            found = true;
        }
        drop_empty_parts(statement);
    }
    return found;
}

bool tree_cut(Operation *operation, uint32_t id, struct arena *arena)
{
    return apply_everywhere(operation, &(struct edit){.id = id}, arena);
}

bool tree_replace(Operation *operation, uint32_t id, const char *text, struct arena *arena)
{
    return apply_everywhere(operation, &(struct edit){.id = id, .text = text}, arena);
}

bool tree_hoist(Operation *operation, uint32_t id, uint32_t inner, struct arena *arena)
{
    return apply_everywhere(operation, &(struct edit){.id = id, .inner = &inner}, arena);
}

bool tree_cut_object(Operation *operation, const char *object, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    bool found = false;
    for (size_t i = 0; i < list.n_items; i++) {
        Statement *statement = list.items[i];
        for (size_t index = statement->n_parts; index-- > 0;)
            if (g_str_equal(statement->parts[index]->object, object))
                found |= cut(statement, index, arena);
        drop_empty_parts(statement);
    }
    return found;
}
