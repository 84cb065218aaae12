#include "coordinator/grants.h"

#include <unistd.h>

#include "common/files.h"

static bool read_or_make(const char *path, struct key *key, struct error *err)
{
    if (access(path, F_OK) == 0)
        return key_read(path, key, err);
    *key = key_new("coordinator", "coordinator", NULL);
    g_autofree char *text = key_format(key);
    GError *cause = NULL;
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                    &cause) ||
           error_from_glib(err, cause);
}

bool grants_own_key(struct store *store, const char *dir, struct key *key, struct error *err)
{
    g_autofree char *path = g_build_filename(dir, "coordinator.key", NULL);
    /* The transaction is a lock: two that start at once must not make a key each. */
    store_begin(store);
    if (!read_or_make(path, key, err))
        store_fail(store, err);
    return store_commit(store, err);
}

bool grants_add(const char *dir, const char *name, const char *role, struct key *key, struct error *err)
{
    if (!key_name_valid(name))
        return error_set(err, "a key's name has up to %d letters, digits and _.@-", KEY_NAME_SIZE - 1);
    g_autoptr(Store) store = store_open(dir, STORE_CREATE, err);
    struct key own;
    if (!store || !grants_own_key(store, dir, &own, err))
        return false;
    *key = key_new(name, role, &own);
    store_begin(store);
    bool added = STORE_RUN(store, "INSERT OR IGNORE INTO grants VALUES (?, ?, ?) RETURNING 1", SQL_TEXT(name),
                           SQL_TEXT(role), SQL_TEXT(key->public_key));
    return store_commit(store, err) && (added || error_set(err, "\"%s\" has a key already; revoke it first", name));
}

bool grants_revoke(const char *dir, const char *name, struct error *err)
{
    g_autoptr(Store) store = store_open(dir, STORE_WRITE, err);
    if (!store)
        return false;
    store_begin(store);
    bool removed = STORE_RUN(store, "DELETE FROM grants WHERE name = ? RETURNING 1", SQL_TEXT(name));
    return store_commit(store, err) && (removed || error_set(err, "no key is named \"%s\"", name));
}

bool grants_find(struct store *store, const char *public_key, struct key *key)
{
    bool found = false;
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT name, role FROM grants WHERE public_key = ?", SQL_TEXT(public_key));
    while (store_row(store, row)) {
        g_strlcpy(key->name, column_text(row, 0), sizeof key->name);
        g_strlcpy(key->role, column_text(row, 1), sizeof key->role);
        found = true;
    }
    return found;
}
