/* Passes that work inside operations. */
#include <stdlib.h>
#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/judge.h"
#include "agent/reduce/passes.h"
#include "agent/reduce/tree.h"
#include "common/message.h"

enum { MOST_HOISTS = 8, LONG_LIST = 4, COUNT_PRECISION = 4 };

/* A draft of the best, in which one operation may be edited in place. */
struct edit {
    Case *draft;
    Operation *operation;
};

static struct edit edit_of(const Case *base, size_t index, struct arena *arena)
{
    Case *draft = draft_copy(base, arena);
    draft->operations[index] = message_copy(arena, draft->operations[index]);
    return (struct edit){draft, draft->operations[index]};
}

struct target {
    const Case *base;
    size_t index;
    size_t side;
    const uint32_t *ids;
    size_t n_ids;
};

static const Case *build_with_sides(const bool *keep, void *data, struct arena *arena)
{
    const struct target *target = data;
    struct edit edit = edit_of(target->base, target->index, arena);
    Comparison *comparison = edit.operation->comparison;
    size_t kept = 1;
    for (size_t i = 1; i < comparison->n_sides; i++)
        if (keep[i - 1])
            comparison->sides[kept++] = comparison->sides[i];
    comparison->n_sides = kept;
    return kept > 1 || edit.draft->finding->kind != FINDING_KIND__WRONG_RESULT ? edit.draft : NULL;
}

static const Case *build_with_settings(const bool *keep, void *data, struct arena *arena)
{
    const struct target *target = data;
    struct edit edit = edit_of(target->base, target->index, arena);
    Side *side = edit.operation->comparison->sides[target->side];
    size_t kept = 0;
    for (size_t i = 0; i < side->n_settings; i++)
        if (keep[i])
            side->settings[kept++] = side->settings[i];
    side->n_settings = kept;
    return edit.draft;
}

/* A crash or an error needs one side at most. */
static const Case *build_with_one_side(const Case *base, size_t index, size_t side, struct arena *arena)
{
    struct edit edit = edit_of(base, index, arena);
    edit.operation->comparison->sides[0] = edit.operation->comparison->sides[side];
    edit.operation->comparison->n_sides = 1;
    return edit.draft;
}

static const Comparison *comparison_at(const struct search *search, size_t index)
{
    return search->best->operations[index]->comparison;
}

void shrink_sides(struct search *search)
{
    size_t fault = draft_fault(search->best);
    if (fault == search->best->n_operations || !comparison_at(search, fault) || !comparison_at(search, fault)->n_sides)
        return;
    struct target target = {.base = search->best, .index = fault};
    search_minimize(search, comparison_at(search, fault)->n_sides - 1, build_with_sides, &target);
    if (search->best->finding->kind != FINDING_KIND__WRONG_RESULT && comparison_at(search, fault)->n_sides == 2)
        search_try(search, build_with_one_side(search->best, fault, 1, search->arena));
    for (target.side = 0; target.side < comparison_at(search, fault)->n_sides; target.side++) {
        target.base = search->best;
        search_minimize(search, comparison_at(search, fault)->sides[target.side]->n_settings, build_with_settings,
                        &target);
    }
}

static bool try_cut(struct search *search, size_t index, uint32_t id)
{
    struct edit edit = edit_of(search->best, index, search->arena);
    return search_try(search, tree_cut(edit.operation, id, search->arena) ? edit.draft : NULL);
}

static bool try_replace(struct search *search, size_t index, uint32_t id, const char *text)
{
    struct edit edit = edit_of(search->best, index, search->arena);
    return search_try(search, tree_replace(edit.operation, id, text, search->arena) ? edit.draft : NULL);
}

static bool try_hoists(struct search *search, size_t index, struct place place)
{
    const Part *outer = place.statement->parts[place.index];
    size_t end = tree_end(place.statement, place.index);
    unsigned tried = 0;
    for (size_t i = place.index + 1; outer->type && i < end && tried < MOST_HOISTS; i++) {
        const Part *inner = place.statement->parts[i];
        if (inner->type != outer->type || inner->end - inner->start == outer->end - outer->start)
            continue;
        tried++;
        struct edit edit = edit_of(search->best, index, search->arena);
        if (search_try(search, tree_hoist(edit.operation, outer->id, inner->id, search->arena) ? edit.draft : NULL))
            return true;
    }
    return false;
}

/* Tries 1, 2, 4 and so on, and then comes a little closer. */
static void lower_count(struct search *search, size_t index, struct place place)
{
    const Part *part = place.statement->parts[place.index];
    guint64 enough = g_ascii_strtoull(place.statement->sql + part->start, NULL, 10), too_few = 0;
    while (enough - too_few > MAX(enough / COUNT_PRECISION, 1) && !search_over(search)) {
        guint64 count = MIN(MAX(too_few * 3, 1), too_few + (enough - too_few) / 2);
        g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, count);
        if (try_replace(search, index, part->id, text))
            enough = count;
        else
            too_few = count;
    }
}

static const Case *build_with_items(const bool *keep, void *data, struct arena *arena)
{
    const struct target *target = data;
    struct edit edit = edit_of(target->base, target->index, arena);
    for (size_t i = target->n_ids; i-- > 0;)
        if (!keep[i] && !tree_cut(edit.operation, target->ids[i], arena))
            return NULL;
    return edit.draft;
}

/* Takes out items of the list that starts at `place` in halves, and adds their ids to `listed`. */
static bool shrink_long_list(struct search *search, size_t index, struct place place, GHashTable *listed)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    Part *const *parts = place.statement->parts;
    const char *separator = parts[place.index]->separator;
    size_t start = parts[place.index]->start;
    for (size_t i = place.index; i < place.statement->n_parts; i = tree_end(place.statement, i)) {
        if (!*separator || *parts[i]->object || parts[i]->start != start ||
            !g_str_equal(parts[i]->separator, separator))
            break;
        g_array_append_val(ids, parts[i]->id);
        start = parts[i]->end + strlen(separator);
    }
    if (ids->len < LONG_LIST)
        return false;
    for (guint i = 0; i < ids->len; i++)
        g_hash_table_add(listed, GUINT_TO_POINTER(g_array_index(ids, uint32_t, i)));
    struct target target = {search->best, index, 0, (uint32_t *)(void *)ids->data, ids->len};
    search_minimize(search, ids->len, build_with_items, &target);
    return true;
}

static struct place find(const struct search *search, size_t index, uint32_t id)
{
    return tree_find(search->best->operations[index], id, search->arena);
}

static void shrink_part(struct search *search, size_t index, uint32_t id, GHashTable *listed)
{
    struct place place = find(search, index, id);
    bool cut_in_list = g_hash_table_contains(listed, GUINT_TO_POINTER(id));
    if (place.statement && !cut_in_list && (cut_in_list = shrink_long_list(search, index, place, listed)))
        place = find(search, index, id);
    if (!place.statement)
        return;
    const Part *part = place.statement->parts[place.index];
    if (!cut_in_list && !*part->object && (part->optional || *part->separator) && try_cut(search, index, id))
        return;
    if (part->count)
        lower_count(search, index, place);
    else if (!*part->simplest || tree_is_simplest(place.statement, part) ||
             !try_replace(search, index, id, part->simplest))
        try_hoists(search, index, place);
}

static void shrink_tree(struct search *search, size_t index)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    struct statements list = tree_statements(search->best->operations[index], arena);
    for (size_t i = 0; i < list.n_items; i++)
        for (size_t j = 0; j < list.items[i]->n_parts && !search_over(search); j++)
            if (g_hash_table_add(seen, GUINT_TO_POINTER(list.items[i]->parts[j]->id)))
                shrink_part(search, index, list.items[i]->parts[j]->id, listed);
}

void shrink_fault_tree(struct search *search)
{
    size_t fault = draft_fault(search->best);
    if (fault < search->best->n_operations && !judge_protected(search->best, search->arena)[fault])
        shrink_tree(search, fault);
}

void shrink_other_trees(struct search *search)
{
    g_autoptr(Arena) arena = arena_new();
    const bool *protected = judge_protected(search->best, arena);
    size_t fault = draft_fault(search->best);
    for (size_t i = search->best->n_operations; i-- > 0;)
        if (i != fault && !protected[i])
            shrink_tree(search, i);
}

struct objects {
    const Case *base;
    GPtrArray *names;
};

static const Case *build_with_objects(const bool *keep, void *data, struct arena *arena)
{
    const struct objects *objects = data;
    Case *draft = draft_copy(objects->base, arena);
    bool changed = false;
    for (size_t i = 0; i < draft->n_operations; i++) {
        draft->operations[i] = message_copy(arena, draft->operations[i]);
        for (guint j = objects->names->len; j-- > 0;)
            changed |= !keep[j] && tree_cut_object(draft->operations[i], objects->names->pdata[j], arena);
    }
    return changed && case__get_packed_size(draft) < case__get_packed_size(objects->base) ? draft : NULL;
}

static void list_objects(const Operation *operation, GPtrArray *names, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    for (size_t i = 0; i < list.n_items; i++) {
        for (size_t j = 0; j < list.items[i]->n_parts; j++) {
            char *name = list.items[i]->parts[j]->object;
            if (*name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, name);
        }
    }
}

void shrink_objects(struct search *search)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const Case *base = search->best;
    if (judge_invalid_sql_gives(base->finding))
        return;
    for (size_t i = 0; i < base->n_operations; i++)
        list_objects(base->operations[i], names, arena);
    search_minimize(search, names->len, build_with_objects, &(struct objects){base, names});
}
