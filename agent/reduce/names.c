#include "agent/reduce/names.h"

#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/tree.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum { NAME_LIMIT = 64 };

static bool in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

bool text_has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !in_word(at[-1])) && !in_word(at[strlen(word)]))
            return true;
    return false;
}

bool operation_mentions(const Operation *operation, const char *name, struct arena *arena)
{
    struct statements list = tree_statements(operation, arena);
    for (size_t i = 0; i < list.n_items; i++)
        if (text_has_word(list.items[i]->sql, name))
            return true;
    return false;
}

struct object {
    bool related;
    bool table;   /* or a view */
    size_t maker; /* the index of the first operation that makes or watches it */
};

struct mentions {
    struct object **items;
    size_t n_items;
};

struct catalog {
    GHashTable *objects; /* by name */
    struct arena *arena;
};

static void declare(struct catalog *catalog, char *name, bool table, size_t maker)
{
    if (!*name || g_hash_table_contains(catalog->objects, name))
        return;
    struct object *object = ARENA_NEW(catalog->arena, struct object);
    *object = (struct object){.table = table, .maker = maker};
    g_hash_table_insert(catalog->objects, name, object);
}

static bool creates_table(const Operation *operation)
{
    return operation->statement &&
           g_regex_match_simple("^CREATE( [A-Z]+)* (TABLE|VIEW) ", operation->statement->sql, 0, 0);
}

static void scan(const struct catalog *catalog, const char *text, struct mentions *mentions)
{
    while (*(text += strcspn(text, WORD_CHARACTERS))) {
        size_t length = strspn(text, WORD_CHARACTERS);
        char word[NAME_LIMIT + 1] = {0};
        memcpy(word, text, MIN(length, (size_t)NAME_LIMIT));
        struct object *object = g_hash_table_lookup(catalog->objects, word);
        if (object)
            ARENA_PUSH(catalog->arena, mentions, items, object);
        text += length;
    }
}

static struct mentions scan_operation(const struct catalog *catalog, const Operation *operation)
{
    struct mentions mentions = {0};
    struct statements list = tree_statements(operation, catalog->arena);
    for (size_t i = 0; i < list.n_items; i++)
        scan(catalog, list.items[i]->sql, &mentions);
    for (size_t i = 0; i < operation->n_needs; i++)
        scan(catalog, operation->needs[i], &mentions);
    return mentions;
}

static struct mentions scan_text(const struct catalog *catalog, const char *text)
{
    struct mentions mentions = {0};
    scan(catalog, text, &mentions);
    return mentions;
}

/* Says whether one was new. */
static bool relate(struct mentions mentions)
{
    bool grew = false;
    for (size_t i = 0; i < mentions.n_items; i++) {
        grew |= !mentions.items[i]->related;
        mentions.items[i]->related = true;
    }
    return grew;
}

static bool any_related(struct mentions mentions)
{
    for (size_t i = 0; i < mentions.n_items; i++)
        if (mentions.items[i]->related)
            return true;
    return false;
}

static bool makes_related(const struct catalog *catalog, const Operation *operation)
{
    struct mentions made = {0};
    for (size_t i = 0; i < operation->n_makes; i++)
        scan(catalog, operation->makes[i], &made);
    return any_related(made);
}

/* An object needs what its definition names. A write changes the first object that it names. */
static void spread(const struct catalog *catalog, const Case *draft, const struct mentions *mentions, bool with_sources)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = draft->n_operations; i-- > 0;) {
            const Operation *operation = draft->operations[i];
            if (makes_related(catalog, operation) ||
                (with_sources && any_related(mentions[i]) &&
                 (operation->n_makes > 0 || (mentions[i].items[0]->related && !operation_reads(operation)))))
                grew |= relate(mentions[i]);
        }
    }
}

/* Fills the catalog, and returns what each operation names. */
static struct mentions *scan_case(struct catalog *catalog, const Case *draft)
{
    for (size_t i = 0; i < draft->n_operations; i++) {
        const Operation *operation = draft->operations[i];
        for (size_t made = 0; made < operation->n_makes; made++)
            declare(catalog, operation->makes[made], made == 0 && creates_table(operation), i);
        if (operation->watched)
            declare(catalog, operation->watched->table, true, i);
    }
    struct mentions *mentions = ARENA_ARRAY(catalog->arena, struct mentions, draft->n_operations);
    for (size_t i = 0; i < draft->n_operations; i++)
        mentions[i] = scan_operation(catalog, draft->operations[i]);
    return mentions;
}

size_t *names_tables(const Case *draft, struct arena *arena)
{
    g_autoptr(GHashTable) objects = g_hash_table_new(g_str_hash, g_str_equal);
    const struct mentions *mentions = scan_case(&(struct catalog){objects, arena}, draft);
    struct actions actions = draft_actions(draft, arena);
    size_t none = draft->n_operations;
    size_t *tables = ARENA_ARRAY(arena, size_t, none), *of_action = ARENA_ARRAY(arena, size_t, actions.n_items);
    for (size_t i = 0; i < actions.n_items; i++)
        of_action[i] = none;
    for (size_t i = draft->n_operations; i-- > 0;) {
        tables[i] = none;
        for (size_t j = mentions[i].n_items; j-- > 0;)
            if (mentions[i].items[j]->table)
                of_action[actions.of[i]] = tables[i] = mentions[i].items[j]->maker;
    }
    for (size_t i = 0; i < draft->n_operations; i++)
        tables[i] = tables[i] == none ? of_action[actions.of[i]] : tables[i];
    return tables;
}

bool *names_related(const Case *draft, size_t fault, bool with_sources, struct arena *arena)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) objects = g_hash_table_new(g_str_hash, g_str_equal);
    struct catalog catalog = {objects, scratch};
    const struct mentions *mentions = scan_case(&catalog, draft);
    /* An operation may stumble on a fault that concerns another table. */
    bool known = relate(scan_text(&catalog, draft->finding->message));
    known |= fault < draft->n_operations && relate(mentions[fault]);
    for (size_t i = 0; i < draft->finding->n_evidence && !known; i++)
        known = relate(scan_text(&catalog, draft->finding->evidence[i]->value));
    spread(&catalog, draft, mentions, with_sources);

    /* An operation that names nothing goes with the rest of its action. */
    struct actions actions = draft_actions(draft, scratch);
    bool *names_any = ARENA_ARRAY(scratch, bool, actions.n_items),
         *matters = ARENA_ARRAY(scratch, bool, actions.n_items);
    for (size_t i = 0; i < draft->n_operations; i++) {
        names_any[actions.of[i]] |= mentions[i].n_items > 0;
        matters[actions.of[i]] |= i == fault || any_related(mentions[i]);
    }
    bool *related = ARENA_ARRAY(arena, bool, draft->n_operations);
    for (size_t i = 0; i < draft->n_operations; i++) {
        size_t action = actions.of[i];
        bool concerned = mentions[i].n_items > 0 ? any_related(mentions[i]) : matters[action] || !names_any[action];
        related[i] = i == fault || (!operation_reads(draft->operations[i]) && (!known || concerned));
    }
    return related;
}
