#include "agent/db/db.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/db/driver.h"
#include "agent/db/watchdog.h"

struct db {
    Flavor flavor;
    const struct db_driver *driver;
    void *link;
    struct watched_socket socket;
    uint64_t session_id;
    bool alive;
    struct db_result result;
    struct arena *arena; /* for the result */
};

static const struct db_driver *driver_of(Flavor flavor)
{
    return flavor == FLAVOR__MYSQL ? &mysql_driver : &postgres_driver;
}

static void initialize_drivers(void)
{
    postgres_driver.initialize();
    mysql_driver.initialize();
}

struct db *db_connect(const struct db_address *address, uint32_t limit_ms, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_drivers);

    const struct db_driver *driver = driver_of(address->flavor);
    void *link = driver->connect(address, (limit_ms + 999) / 1000, err);
    if (!link)
        return NULL;
    fcntl(driver->socket(link), F_SETFD, FD_CLOEXEC);
    int fd = fcntl(driver->socket(link), F_DUPFD_CLOEXEC, 0);
    if (fd < 0) {
        error_errno(err, "cannot keep a connection");
        driver->close(link);
        return NULL;
    }
    struct db *db = g_new(struct db, 1);
    *db = (struct db){.flavor = address->flavor,
                      .driver = driver,
                      .link = link,
                      .socket.fd = fd,
                      .session_id = driver->session_id(link),
                      .alive = true,
                      .arena = arena_new()};
    watchdog_add(&db->socket);
    return db;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    watchdog_remove(&db->socket);
    db->driver->close(db->link);
    close(db->socket.fd);
    arena_free(db->arena);
    g_free(db);
}

void answer_statement_done(struct answer *answer, uint64_t matched)
{
    answer->result->completed++;
    answer->result->matched = matched;
    if (answer->reader->statement_done)
        answer->reader->statement_done(answer->reader->context, matched);
}

const char *answer_line(struct arena *arena, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return arena_strdup(arena, g_strstrip(g_strdelimit(valid, "\r\n\t", ' ')));
}

const struct db_result *db_stream(struct db *db, const char *sql, uint32_t limit_ms, const struct db_reader *reader)
{
    static const struct db_reader nobody;
    struct db_result *result = &db->result;
    arena_reset(db->arena);
    *result = (struct db_result){.code = "", .message = "", .detail = "", .function = ""};

    if (db->alive) {
        db->socket.deadline = limit_ms ? g_get_monotonic_time() + (int64_t)limit_ms * 1000 : 0;
        db->driver->run(db->link, sql, &(struct answer){result, db->arena, reader ? reader : &nobody});
        db->socket.deadline = 0;
    } else {
        result->status = DB_LOST;
        result->message = "the connection is lost";
    }
    if (result->status == DB_LOST) {
        db->alive = false;
        if (db->socket.hung_up) {
            result->status = DB_TIMED_OUT;
            result->message = "the server did not answer in time";
        }
    }
    return result;
}

struct collector {
    struct db *db;
    struct db_row *rows;
    size_t n_rows;
    const enum db_kind *kinds; /* NULL until a statement's first row */
    size_t bytes;
};

static void *arena_copy(struct arena *arena, const void *block, size_t size)
{
    return memcpy(arena_alloc(arena, size), block, size);
}

static void collect_row(void *context, const struct db_row *row)
{
    struct collector *collector = context;
    struct arena *arena = collector->db->arena;
    if (!collector->kinds) {
        collector->n_rows = 0;
        collector->kinds = arena_copy(arena, row->kinds, row->n_columns * sizeof *row->kinds);
    }
    for (size_t i = 0; i < row->n_columns; i++)
        collector->bytes += row->lengths[i] + sizeof *row;
    if (collector->bytes > DB_KEPT_BYTES) {
        collector->db->result.truncated = true;
        return;
    }
    const char **cells = ARENA_ARRAY(arena, const char *, row->n_columns);
    for (size_t i = 0; i < row->n_columns; i++)
        cells[i] = row->cells[i] ? arena_copy(arena, row->cells[i], row->lengths[i] + 1) : NULL;
    const size_t *lengths = arena_copy(arena, row->lengths, row->n_columns * sizeof *row->lengths);
    ARENA_PUSH(arena, collector, rows, ((struct db_row){row->n_columns, cells, lengths, collector->kinds}));
}

static void collect_end(void *context, uint64_t matched)
{
    (void)matched;
    ((struct collector *)context)->kinds = NULL;
}

const struct db_result *db_query(struct db *db, const char *sql, uint32_t limit_ms)
{
    struct collector collector = {.db = db};
    db_stream(db, sql, limit_ms, &(struct db_reader){collect_row, collect_end, &collector});
    db->result.rows = collector.rows;
    db->result.n_rows = collector.n_rows;
    return &db->result;
}

const struct db_result *db_require(struct db *db, const char *sql, uint32_t limit_ms, struct error *err)
{
    const struct db_result *result = db_query(db, sql, limit_ms);
    if (result->status == DB_OK)
        return result;
    if (*result->code)
        error_set(err, "%s (%s)", result->message, result->code);
    else
        error_set(err, "%s", result->message);
    return NULL;
}

const char *db_first_cell(const struct db_result *result)
{
    bool any = result && result->status == DB_OK && result->n_rows && result->rows[0].n_columns;
    return any ? result->rows[0].cells[0] : NULL;
}

Flavor db_flavor(const struct db *db)
{
    return db->flavor;
}

bool db_alive(const struct db *db)
{
    return db->alive;
}

bool db_in_transaction(const struct db *db)
{
    return db->alive && db->driver->in_transaction(db->link);
}

uint64_t db_session_id(const struct db *db)
{
    return db->session_id;
}

int db_process_id(const struct db *db)
{
    if (db->driver->process_per_session)
        return (int)db->session_id;
    struct ucred peer = {0};
    getsockopt(db->socket.fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

static bool signal_session(struct db *db, const char *format, uint64_t session_id, uint32_t limit_ms)
{
    g_autofree char *id = g_strdup_printf("%" PRIu64, session_id);
    g_autofree char *sql = g_strdup_printf(format, id);
    return db_stream(db, sql, limit_ms, NULL)->status == DB_OK;
}

bool db_cancel(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    return signal_session(db, db->driver->cancel_format, session_id, limit_ms);
}

bool db_terminate(struct db *db, uint64_t session_id, uint32_t limit_ms)
{
    return signal_session(db, db->driver->terminate_format, session_id, limit_ms);
}

void db_abort(struct db *db)
{
    watchdog_hang_up(&db->socket);
}

static char *enclose(struct arena *arena, char quote, const char *text)
{
    char *out = arena_alloc(arena, 2 * strlen(text) + 3);
    char *end = out;
    *end++ = quote;
    for (; *text; text++) {
        if (*text == quote)
            *end++ = quote;
        *end++ = *text;
    }
    *end = quote;
    return out;
}

char *db_quote_literal(struct arena *arena, Flavor flavor, const char *text)
{
    if (!strpbrk(text, "\\\r\n"))
        return enclose(arena, '\'', text);
    g_autoptr(GString) out = g_string_new(NULL);
    driver_of(flavor)->quote_awkward(out, text);
    return arena_strdup(arena, out->str);
}

char *db_quote_name(struct arena *arena, Flavor flavor, const char *name)
{
    return enclose(arena, driver_of(flavor)->name_quote, name);
}
