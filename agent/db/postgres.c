/* The driver over libpq. */
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "agent/db/driver.h"

/* The server holds back its output until the answer is complete or this much is ready. */
enum { SERVER_SEND_BUFFER = 8192 };

/* libpq has no switch for ignoring its environment. */
static void forget_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "PG"))
            unsetenv(*name);
}

static void ignore_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

static void *connect_to(const struct db_address *address, unsigned limit_s, struct error *err)
{
    g_autofree char *port = g_strdup_printf("%u", address->port);
    g_autofree char *limit = g_strdup_printf("%u", limit_s);
    const char *keys[] = {"host",
                          "port",
                          "user",
                          "password",
                          "dbname",
                          "passfile",
                          "options",
                          "connect_timeout",
                          "client_encoding",
                          "application_name",
                          NULL};
    const char *values[] = {address->socket,
                            address->port ? port : NULL,
                            address->user,
                            address->password,
                            address->database,
                            "/nonexistent",
                            "-c client_min_messages=error",
                            limit,
                            "UTF8",
                            "squall",
                            NULL};
    PGconn *conn = PQconnectdbParams(keys, values, 0);
    if (PQstatus(conn) != CONNECTION_OK) {
        g_autoptr(Arena) arena = arena_new();
        error_set(err, "%s", answer_line(arena, PQerrorMessage(conn)));
        PQfinish(conn);
        return NULL;
    }
    PQsetNoticeReceiver(conn, ignore_notice, NULL);
    return conn;
}

static void close_link(void *link)
{
    PQfinish(link);
}

static int socket_of(void *link)
{
    return PQsocket(link);
}

static uint64_t session_id(void *link)
{
    return (uint64_t)PQbackendPID(link);
}

static bool in_transaction(void *link)
{
    return PQtransactionStatus(link) != PQTRANS_IDLE;
}

static enum db_kind kind_of(Oid type)
{
    switch (type) {
    case 20:   /* int8 */
    case 21:   /* int2 */
    case 23:   /* int4 */
    case 1700: /* numeric */
        return DB_NUMBER;
    case 700: /* float4 */
    case 701: /* float8 */
        return DB_FLOAT;
    case 114:  /* json */
    case 3802: /* jsonb */
        return DB_JSON;
    case 1021: /* float4[] */
    case 1022: /* float8[] */
    case 1231: /* numeric[] */
        return DB_NUMBER_ARRAY;
    default:
        return DB_TEXT;
    }
}

/* Room for one row, which all rows of an answer share. */
struct row_buffer {
    const char **cells;
    size_t *lengths;
    enum db_kind *kinds;
};

static void show_rows(const PGresult *piece, struct answer *answer, struct row_buffer *buffer)
{
    int n_columns = PQnfields(piece);
    size_t count = (size_t)n_columns;
    buffer->cells = arena_grow(answer->arena, (void *)buffer->cells, count * sizeof *buffer->cells);
    buffer->lengths = arena_grow(answer->arena, buffer->lengths, count * sizeof *buffer->lengths);
    buffer->kinds = arena_grow(answer->arena, buffer->kinds, count * sizeof *buffer->kinds);
    for (int column = 0; column < n_columns; column++)
        buffer->kinds[column] = kind_of(PQftype(piece, column));

    struct db_row row = {count, buffer->cells, buffer->lengths, buffer->kinds};
    for (int i = 0, n_rows = PQntuples(piece); i < n_rows; i++) {
        for (int column = 0; column < n_columns; column++) {
            buffer->cells[column] = PQgetisnull(piece, i, column) ? NULL : PQgetvalue(piece, i, column);
            buffer->lengths[column] = (size_t)PQgetlength(piece, i, column);
        }
        answer->reader->row(answer->reader->context, &row);
    }
}

static void note_error(const PGresult *piece, struct answer *answer)
{
    struct db_result *result = answer->result;
    struct arena *arena = answer->arena;
    if (result->status != DB_OK)
        return;
    const char *message = PQresultErrorField(piece, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(piece, PG_DIAG_MESSAGE_DETAIL);
    const char *context = PQresultErrorField(piece, PG_DIAG_CONTEXT);
    result->status = DB_REFUSED;
    result->code = answer_line(arena, PQresultErrorField(piece, PG_DIAG_SQLSTATE));
    result->message = answer_line(arena, message ? message : PQresultErrorMessage(piece));
    result->detail = answer_line(arena, arena_printf(arena, "%s %s", detail ? detail : "", context ? context : ""));
    result->function = answer_line(arena, PQresultErrorField(piece, PG_DIAG_SOURCE_FUNCTION));
}

static void drain_copy(PGconn *conn)
{
    char *line;
    while (PQgetCopyData(conn, &line, 0) > 0)
        PQfreemem(line);
}

/* libpq holds a whole result unless it is told to go row by row, which costs more for each row. The size of the first
 * piece tells which way suits. */
static void await_answer(PGconn *conn)
{
    struct pollfd readable = {.fd = PQsocket(conn), .events = POLLIN};
    while (poll(&readable, 1, -1) < 0 && errno == EINTR)
        continue;
    int ready = 0;
    ioctl(readable.fd, FIONREAD, &ready);
    if (ready >= SERVER_SEND_BUFFER)
        PQsetSingleRowMode(conn);
    PQconsumeInput(conn);
}

static void read_answer(PGconn *conn, struct answer *answer)
{
    struct row_buffer buffer = {0};
    uint64_t n_rows = 0;
    for (PGresult *piece; (piece = PQgetResult(conn)); PQclear(piece)) {
        ExecStatusType status = PQresultStatus(piece);
        n_rows += (uint64_t)PQntuples(piece);
        if (PQntuples(piece) && answer->reader->row)
            show_rows(piece, answer, &buffer);

        if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK || status == PGRES_EMPTY_QUERY) {
            answer_statement_done(answer, n_rows ? n_rows : strtoull(PQcmdTuples(piece), NULL, 10));
            n_rows = 0;
        } else if (status == PGRES_COPY_IN) {
            PQputCopyEnd(conn, "Squall sends no COPY data");
        } else if (status == PGRES_COPY_OUT) {
            drain_copy(conn);
        } else if (status != PGRES_SINGLE_TUPLE) {
            note_error(piece, answer);
        }
    }
}

static void run(void *link, const char *sql, struct answer *answer)
{
    PGconn *conn = link;
    bool sent = PQsendQuery(conn, sql);
    if (sent) {
        await_answer(conn);
        read_answer(conn, answer);
    }
    if (sent && PQstatus(conn) == CONNECTION_OK)
        return;
    answer->result->status = DB_LOST;
    if (!*answer->result->message)
        answer->result->message = answer_line(answer->arena, PQerrorMessage(conn));
}

static void quote_awkward(GString *out, const char *text)
{
    g_string_append(out, "E'");
    for (; *text; text++) {
        if (*text == '\n' || *text == '\r') {
            g_string_append(out, *text == '\n' ? "\\n" : "\\r");
            continue;
        }
        if (*text == '\\' || *text == '\'')
            g_string_append_c(out, *text);
        g_string_append_c(out, *text);
    }
    g_string_append_c(out, '\'');
}

const struct db_driver postgres_driver = {
    .initialize = forget_environment,
    .connect = connect_to,
    .close = close_link,
    .socket = socket_of,
    .session_id = session_id,
    .in_transaction = in_transaction,
    .run = run,
    .process_per_session = true,
    .cancel_format = "SELECT pg_cancel_backend(%s)",
    .terminate_format = "SELECT pg_terminate_backend(%s)",
    .name_quote = '"',
    .quote_awkward = quote_awkward,
};
