/* One connection interface over libpq and libmysqlclient. A connection belongs to one thread at a time. */
#pragma once

#include <stdint.h>

#include "common/arena.h"
#include "common/error.h"
#include "proto/server.pb-c.h"

struct db_address {
    Flavor flavor;
    const char *socket; /* PostgreSQL: the socket's folder. MySQL: the socket */
    uint16_t port;      /* PostgreSQL: the number in the socket's name */
    const char *user;
    const char *password; /* may be NULL */
    const char *database; /* may be NULL on MySQL */
};

enum db_status {
    DB_OK,
    DB_REFUSED,   /* the server answered with an error, and the connection lives */
    DB_LOST,      /* the connection is gone, so the statement may or may not have happened */
    DB_TIMED_OUT, /* the same, because its time was up or `db_abort` was called */
};

/* How a column's text is to be read. */
enum db_kind { DB_TEXT, DB_NUMBER, DB_FLOAT, DB_JSON, DB_NUMBER_ARRAY };

struct db_row {
    size_t n_columns;
    const char *const *cells; /* each ends with a NUL; SQL's NULL is NULL */
    const size_t *lengths;    /* MySQL's binary values may hold NULs */
    const enum db_kind *kinds;
};

/* Lives until the connection's next statement. Its strings are never NULL. */
struct db_result {
    enum db_status status;
    const char *code;     /* a SQLSTATE, or MySQL's error number; "" if the server sent none */
    const char *message;  /* one line */
    const char *detail;   /* PostgreSQL's DETAIL and CONTEXT */
    const char *function; /* the server's function that raised the error; PostgreSQL only */
    size_t completed;     /* statements that succeeded. The first error ends a batch */
    uint64_t matched;     /* rows that the last of them returned, or matched whether or not it changed them */

    /* From `db_query` alone: the rows of the last statement that gave any. */
    const struct db_row *rows;
    size_t n_rows;
    bool truncated; /* rows past DB_KEPT_BYTES were dropped */
};

enum { DB_KEPT_BYTES = 8 << 20 };

/* Is shown an answer as it arrives, in constant memory. Either function may be NULL. */
struct db_reader {
    void (*row)(void *context, const struct db_row *row);
    void (*statement_done)(void *context, uint64_t matched);
    void *context;
};

struct db;
typedef struct db Db; /* for g_autoptr(Db) */

/* Tries once, for at most `limit_ms` rounded up to whole seconds. Text is UTF-8. Ignores the host's option files and
 * PG* variables. A process must not fork without exec while it has a connection open. */
struct db *db_connect(const struct db_address *address, uint32_t limit_ms, struct error *err);
void db_close(struct db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)

/* `sql` may hold several statements with semicolons between them, which take one round trip. After `limit_ms`
 * (0: never) the client hangs up, whatever state the server is in. `reader` may be NULL. */
const struct db_result *db_stream(struct db *db, const char *sql, uint32_t limit_ms, const struct db_reader *reader);
/* The same, keeping the rows. */
const struct db_result *db_query(struct db *db, const char *sql, uint32_t limit_ms);
/* The same, but on any failure returns NULL, and `err` has the server's message and code. */
const struct db_result *db_require(struct db *db, const char *sql, uint32_t limit_ms, struct error *err);
/* The first cell of the first row. NULL if there is none, or if the statement failed. */
const char *db_first_cell(const struct db_result *result);

Flavor db_flavor(const struct db *db);
/* False once a statement ended in DB_LOST or DB_TIMED_OUT. */
bool db_alive(const struct db *db);
/* Whether a transaction is open, a failed one included. MySQL says so only with a statement that succeeds. */
bool db_in_transaction(const struct db *db);
/* The backend's process id, or MySQL's connection id. */
uint64_t db_session_id(const struct db *db);
/* The process that runs its statements: the backend, or the whole MySQL server. */
int db_process_id(const struct db *db);

/* Asks, through `db`, that another session's current statement be cancelled, or that the session be ended. */
bool db_cancel(struct db *db, uint64_t session_id, uint32_t limit_ms);
bool db_terminate(struct db *db, uint64_t session_id, uint32_t limit_ms);
/* Hangs up, so that the statement under way and all later ones end in DB_TIMED_OUT. Any thread may call it. */
void db_abort(struct db *db);

/* These give one line, which means the same under any sql_mode or standard_conforming_strings. */
char *db_quote_literal(struct arena *arena, Flavor flavor, const char *text);
char *db_quote_name(struct arena *arena, Flavor flavor, const char *name);
