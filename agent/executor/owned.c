#include "agent/executor/owned.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct owned {
    pthread_mutex_t lock;
    GHashTable *names;
};

struct owned *owned_new(void)
{
    struct owned *owned = g_new(struct owned, 1);
    *owned = (struct owned){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return owned;
}

void owned_free(struct owned *owned)
{
    g_hash_table_destroy(owned->names);
    g_free(owned);
}

void owned_clear(struct owned *owned)
{
    pthread_mutex_lock(&owned->lock);
    g_hash_table_remove_all(owned->names);
    pthread_mutex_unlock(&owned->lock);
}

bool owned_has(struct owned *owned, const char *name)
{
    pthread_mutex_lock(&owned->lock);
    bool found = g_hash_table_contains(owned->names, name);
    pthread_mutex_unlock(&owned->lock);
    return found;
}

void owned_set(struct owned *owned, const char *name, bool exists)
{
    pthread_mutex_lock(&owned->lock);
    if (exists)
        g_hash_table_add(owned->names, g_strdup(name));
    else
        g_hash_table_remove(owned->names, name);
    pthread_mutex_unlock(&owned->lock);
}

void owned_apply(struct owned *owned, const Operation *operation)
{
    for (size_t i = 0; i < operation->n_drops; i++)
        owned_set(owned, operation->drops[i], false);
    for (size_t i = 0; i < operation->n_makes; i++)
        owned_set(owned, operation->makes[i], true);
}

static const char *skip_run(const char *text, const char *characters)
{
    size_t length = text ? strspn(text, characters) : 0;
    return length ? text + length : NULL;
}

bool owned_is_name(const char *name)
{
    const char *rest = *name == 'w' ? skip_run(name + 1, G_CSET_DIGITS) : NULL;
    rest = rest && *rest == '_' ? skip_run(skip_run(rest + 1, G_CSET_a_2_z), G_CSET_DIGITS) : NULL;
    return rest && !*rest;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_if_owned(struct names *names, const char *name, struct arena *arena)
{
    if (owned_is_name(name))
        ARENA_PUSH(arena, names, items, arena_strdup(arena, name));
}

static void sort_names(struct names *names)
{
    if (names->items)
        qsort((void *)names->items, names->n_items, sizeof *names->items, compare_names);
}

struct names owned_expected(struct owned *owned, struct arena *arena)
{
    struct names names = {0};
    GHashTableIter iterator;
    pthread_mutex_lock(&owned->lock);
    g_hash_table_iter_init(&iterator, owned->names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        add_if_owned(&names, name, arena);
    pthread_mutex_unlock(&owned->lock);
    sort_names(&names);
    return names;
}

bool owned_in_catalog(struct db *db, const ServerInfo *server, uint32_t limit_ms, struct names *names,
                      struct arena *arena)
{
    const struct db_result *result = db_query(db, phrases_of(server)->list_names, limit_ms);
    *names = (struct names){0};
    for (size_t i = 0; i < result->n_rows; i++)
        add_if_owned(names, result->rows[i].cells[0], arena);
    sort_names(names);
    return result->status == DB_OK && !result->truncated;
}

bool names_contain(struct names sorted, const char *name)
{
    return sorted.items && bsearch((void *)&name, (void *)sorted.items, sorted.n_items, sizeof name, compare_names);
}
