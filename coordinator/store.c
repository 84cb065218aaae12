#include "coordinator/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/embedded.h"
#include "common/files.h"
#include "coordinator/triage/triage.h"

enum { BUSY_TIMEOUT_MS = 30000 };

struct store {
    sqlite3 *db;
    char *dir;
    bool read_only;
    int claim;
    GHashTable *prepared; /* by the address of the SQL */
    bool failed;
    struct error error;
};

static bool note_failure(struct store *store)
{
    if (!store->failed)
        error_set(&store->error, "the store in %s: %s", store->dir, sqlite3_errmsg(store->db));
    store->failed = true;
    return false;
}

void store_fail(struct store *store, const struct error *cause)
{
    if (!store->failed)
        store->error = *cause;
    store->failed = true;
}

static void run_script(struct store *store, const char *sql)
{
    if (!store->failed && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(store);
}

static void create_tables(struct store *store)
{
    run_script(store, embedded_text(coordinator_files, "schema.sql"));
    run_script(store, triage_schema());
}

/* Entry N takes a store from format N to N + 1. A released entry never changes. */
static void (*const migrations[])(struct store *) = {create_tables};

static bool migrate(struct store *store, struct error *err)
{
    const size_t newest = G_N_ELEMENTS(migrations);
    uint64_t format = STORE_RUN(store, "PRAGMA user_version");
    if (format > newest)
        return error_set(err, "the store in %s has format %zu, and this Squall reads up to %zu", store->dir,
                         (size_t)format, newest);
    if (format == newest)
        return true;
    run_script(store, "PRAGMA journal_mode = WAL");
    run_script(store, "BEGIN IMMEDIATE");
    for (format = STORE_RUN(store, "PRAGMA user_version"); format < newest; format++)
        migrations[format](store);
    g_autofree char *stamp = g_strdup_printf("PRAGMA user_version = %zu", newest);
    run_script(store, stamp);
    return store_commit(store, err);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

/* A reader that may not write to the folder cannot make the log's index. With no log there is no writer either. */
static char *file_uri(const char *dir, const char *path, enum store_mode mode)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL), *escaped = g_uri_escape_string(path, NULL, FALSE);
    bool at_rest = mode == STORE_READ && access(dir, W_OK) != 0 && access(log, F_OK) != 0;
    return g_strconcat("file:", escaped, at_rest ? "?immutable=1" : "", NULL);
}

/* Squall writes over these and deletes inside them. The store is made before any of them, and is looked for after
 * them, so a run that starts at the same moment is not taken for a stranger. */
static bool check_takeover(const char *dir, const char *store_path, struct error *err)
{
    static const char *const entries[] = {"agent",  "bundles",   "failures",    "transfers",
                                          "trials", "junit.xml", "report.html", "report.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        g_autofree char *path = g_build_filename(dir, entries[i], NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && access(store_path, F_OK) != 0)
            return error_set(
                err, "%s is no output folder of Squall's, and its \"%s\" would be written over; name another folder",
                dir, entries[i]);
    }
    return true;
}

struct store *store_open(const char *dir, enum store_mode mode, struct error *err)
{
    g_autofree char *path = g_build_filename(dir ? dir : "", "squall.db", NULL);
    if (dir && mode == STORE_CREATE && !(folder_make(dir, 0777, err) && check_takeover(dir, path, err)))
        return NULL;
    if (mode != STORE_CREATE && access(path, R_OK) != 0) {
        error_errno(err, "%s is no output folder of Squall's: squall.db", dir);
        return NULL;
    }
    g_autoptr(Store) store = g_new0(struct store, 1);
    store->dir = g_strdup(dir ? dir : "memory");
    store->read_only = mode == STORE_READ;
    store->claim = -1;
    store->prepared = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    g_autofree char *uri = dir ? file_uri(dir, path, mode) : g_strdup(":memory:");
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    if (sqlite3_open_v2(uri, &store->db, flags, NULL) != SQLITE_OK)
        note_failure(store);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    run_script(store, "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384;"
                      "PRAGMA journal_size_limit = 150000000; PRAGMA temp_store = MEMORY");
    return migrate(store, err) ? g_steal_pointer(&store) : NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    g_hash_table_destroy(store->prepared);
    sqlite3_close(store->db);
    if (store->claim >= 0)
        close(store->claim);
    g_free(store->dir);
    g_free(store);
}

sqlite3 *store_db(struct store *store)
{
    return store->db;
}

bool store_claim(struct store *store, struct error *err)
{
    g_autofree char *path = g_build_filename(store->dir, "coordinator.lock", NULL);
    store->claim = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->claim >= 0 && fcntl(store->claim, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return true;
    return errno == EAGAIN ? error_set(err, "%s is in use by another run or coordinator", store->dir)
                           : error_errno(err, "cannot lock %s", path);
}

bool store_claimed(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, "coordinator.lock", NULL);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct flock lock = {.l_type = F_RDLCK};
    bool claimed = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    return claimed;
}

void store_begin(struct store *store)
{
    if (store->read_only)
        STORE_RUN(store, "BEGIN");
    else
        STORE_RUN(store, "BEGIN IMMEDIATE");
}

void store_rollback(struct store *store)
{
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    store->failed = false;
}

bool store_commit(struct store *store, struct error *err)
{
    STORE_RUN(store, "COMMIT");
    if (!store->failed)
        return true;
    *err = store->error;
    store_rollback(store);
    return false;
}

static int bind_value(sqlite3_stmt *query, int index, const struct sql_value *value)
{
    if (value->type == SQL_IS_INT)
        return sqlite3_bind_int64(query, index, value->integer);
    if (!value->pointer)
        return sqlite3_bind_null(query, index);
    if (value->type == SQL_IS_TEXT)
        return sqlite3_bind_text(query, index, value->pointer, -1, SQLITE_TRANSIENT);
    uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(value->pointer) + 1);
    return sqlite3_bind_blob64(query, index, bytes, protobuf_c_message_pack(value->pointer, bytes), g_free);
}

sqlite3_stmt *store_query(struct store *store, const char *sql, const struct sql_value *values)
{
    if (store->failed)
        return NULL;
    sqlite3_stmt *query = g_hash_table_lookup(store->prepared, sql);
    if (!query) {
        if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &query, NULL) != SQLITE_OK) {
            note_failure(store);
            return NULL;
        }
        g_hash_table_insert(store->prepared, (void *)sql, query);
    }
    sqlite3_reset(query);
    for (int i = 0; i < sqlite3_bind_parameter_count(query); i++)
        if (bind_value(query, i + 1, &values[i]) != SQLITE_OK)
            note_failure(store);
    return query;
}

bool store_row(struct store *store, sqlite3_stmt *query)
{
    int result = store->failed ? SQLITE_DONE : sqlite3_step(query);
    if (result == SQLITE_ROW)
        return true;
    if (result != SQLITE_DONE)
        note_failure(store);
    sqlite3_reset(query);
    return false;
}

uint64_t store_run(struct store *store, sqlite3_stmt *query)
{
    if (!store_row(store, query))
        return 0;
    uint64_t first = column_int(query, 0);
    while (store_row(store, query))
        continue;
    return first;
}

uint64_t column_int(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

const char *column_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

void *column_message(sqlite3_stmt *row, int column, const ProtobufCMessageDescriptor *type, struct arena *arena)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return NULL;
    const void *bytes = sqlite3_column_blob(row, column);
    return message_unpack(arena, type, bytes, (size_t)sqlite3_column_bytes(row, column));
}
