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
};

struct mentions {
    struct object **items;
    size_t n_items;
};

struct catalog {
    GHashTable *objects; /* by name */
    struct arena *arena;
};

static void declare(struct catalog *catalog, char *name)
{
    if (*name && !g_hash_table_contains(catalog->objects, name))
        g_hash_table_insert(catalog->objects, name, ARENA_NEW(catalog->arena, struct object));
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

static struct mentions scan_finding(const struct catalog *catalog, const Finding *finding)
{
    struct mentions mentions = {0};
    scan(catalog, finding->message, &mentions);
    for (size_t i = 0; i < finding->n_evidence && mentions.n_items == 0; i++)
        scan(catalog, finding->evidence[i]->value, &mentions);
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

bool *names_related(const Case *draft, size_t fault, bool with_sources, struct arena *arena)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) objects = g_hash_table_new(g_str_hash, g_str_equal);
    struct catalog catalog = {objects, scratch};
    for (size_t i = 0; i < draft->n_operations; i++) {
        const Operation *operation = draft->operations[i];
        for (size_t made = 0; made < operation->n_makes; made++)
            declare(&catalog, operation->makes[made]);
        if (operation->watched)
            declare(&catalog, operation->watched->table);
    }
    struct mentions *mentions = ARENA_ARRAY(scratch, struct mentions, draft->n_operations);
    for (size_t i = 0; i < draft->n_operations; i++)
        mentions[i] = scan_operation(&catalog, draft->operations[i]);
    bool known =
        (fault < draft->n_operations && relate(mentions[fault])) || relate(scan_finding(&catalog, draft->finding));
    spread(&catalog, draft, mentions, with_sources);

    bool *related = ARENA_ARRAY(arena, bool, draft->n_operations);
    for (size_t i = 0; i < draft->n_operations; i++)
        related[i] = i == fault || (!operation_reads(draft->operations[i]) &&
                                    (!known || mentions[i].n_items == 0 || any_related(mentions[i])));
    return related;
}
