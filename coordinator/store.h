/* An output folder's database. Its tables are in coordinator/schema.sql and in triage's schema.
 *
 * Errors stick: after the first, statements do nothing and queries give no rows, until `store_commit` tells of it. */
#pragma once

#include <sqlite3.h>

#include "common/arena.h"
#include "common/error.h"
#include "common/message.h"

enum store_mode {
    STORE_READ,   /* works while the folder is in use */
    STORE_WRITE,  /* so does this: writers take turns */
    STORE_CREATE, /* makes the folder and the store if need be */
};

typedef struct store Store;

/* Refuses a store of a newer format, and migrates an older one. A NULL `dir` makes one in memory. */
struct store *store_open(const char *dir, enum store_mode mode, struct error *err);
void store_close(struct store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
sqlite3 *store_db(struct store *store);

/* Makes this the folder's only coordinator, until the store is closed. */
bool store_claim(struct store *store, struct error *err);
/* Whether a coordinator has the folder. If none has, a sweep that is `running` was interrupted. */
bool store_claimed(const char *dir);

/* With STORE_READ, a transaction is one snapshot. */
void store_begin(struct store *store);
/* On failure, everything since `store_begin` is rolled back. */
bool store_commit(struct store *store, struct error *err);
void store_rollback(struct store *store);
/* Makes the transaction fail, for a cause outside the store. */
void store_fail(struct store *store, const struct error *cause);

struct sql_value {
    enum { SQL_IS_NULL, SQL_IS_INT, SQL_IS_TEXT, SQL_IS_MESSAGE } type;
    int64_t integer;
    const void *pointer; /* NULL is SQL's NULL */
};
#define SQL_INT(value) ((struct sql_value){.type = SQL_IS_INT, .integer = (int64_t)(value)})
#define SQL_TEXT(value) ((struct sql_value){.type = SQL_IS_TEXT, .pointer = (value)})
#define SQL_MESSAGE(value) ((struct sql_value){.type = SQL_IS_MESSAGE, .pointer = (value)})

/* `sql` is a string literal, which is prepared once. A value follows for each of its parameters. */
#define STORE_QUERY(store, sql, ...) store_query(store, "" sql, (const struct sql_value[]){{0}, __VA_ARGS__} + 1)
/* Runs a statement to its end. The result is the first column of its first row, or 0. */
#define STORE_RUN(store, sql, ...) store_run(store, STORE_QUERY(store, sql, __VA_ARGS__))

sqlite3_stmt *store_query(struct store *store, const char *sql, const struct sql_value *values);
/* Steps to the next row. Read a query until this is false. */
bool store_row(struct store *store, sqlite3_stmt *query);
uint64_t store_run(struct store *store, sqlite3_stmt *query);

uint64_t column_int(sqlite3_stmt *row, int column);
/* "" for NULL. Lives until the next row. */
const char *column_text(sqlite3_stmt *row, int column);
/* NULL for NULL. */
void *column_message(sqlite3_stmt *row, int column, const ProtobufCMessageDescriptor *type, struct arena *arena);
