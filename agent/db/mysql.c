/* The driver over libmysqlclient, Oracle's or MariaDB's. */
#include <errmsg.h>
#include <mysql.h>
#include <string.h>

#include "agent/db/driver.h"

static void initialize(void)
{
    mysql_library_init(0, NULL, NULL);
}

static void *connect_to(const struct db_address *address, unsigned limit_s, struct error *err)
{
    MYSQL *mysql = mysql_init(NULL);
    unsigned off = 0;
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &limit_s);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &off);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (mysql_real_connect(mysql, "localhost", address->user, address->password ? address->password : "",
                           address->database, 0, address->socket, CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS))
        return mysql;
    error_set(err, "%s (%u)", mysql_error(mysql), mysql_errno(mysql));
    mysql_close(mysql);
    return NULL;
}

static void close_link(void *link)
{
    mysql_close(link);
}

static int socket_of(void *link)
{
    return ((MYSQL *)link)->net.fd;
}

static uint64_t session_id(void *link)
{
    return mysql_thread_id(link);
}

static bool in_transaction(void *link)
{
    return ((MYSQL *)link)->server_status & SERVER_STATUS_IN_TRANS;
}

static enum db_kind kind_of(enum enum_field_types type)
{
    if (type == MYSQL_TYPE_FLOAT || type == MYSQL_TYPE_DOUBLE)
        return DB_FLOAT;
    if (type == MYSQL_TYPE_JSON)
        return DB_JSON;
    return IS_NUM(type) ? DB_NUMBER : DB_TEXT;
}

/* Returns the number of rows. */
static uint64_t read_rows(MYSQL_RES *rows, struct answer *answer)
{
    size_t n_columns = mysql_num_fields(rows);
    enum db_kind *kinds = ARENA_ARRAY(answer->arena, enum db_kind, n_columns);
    size_t *lengths = ARENA_ARRAY(answer->arena, size_t, n_columns);
    const MYSQL_FIELD *fields = mysql_fetch_fields(rows);
    for (size_t i = 0; i < n_columns; i++)
        kinds[i] = kind_of(fields[i].type);

    uint64_t count = 0;
    for (MYSQL_ROW cells; (cells = mysql_fetch_row(rows)); count++) {
        if (!answer->reader->row)
            continue;
        const unsigned long *fetched = mysql_fetch_lengths(rows);
        for (size_t i = 0; i < n_columns; i++)
            lengths[i] = fetched[i];
        answer->reader->row(answer->reader->context,
                            &(struct db_row){n_columns, (const char *const *)cells, lengths, kinds});
    }
    return count;
}

static bool read_statement(MYSQL *mysql, struct answer *answer)
{
    uint64_t matched = mysql_affected_rows(mysql);
    if (mysql_field_count(mysql)) {
        MYSQL_RES *rows = mysql_use_result(mysql);
        if (!rows)
            return false;
        matched = read_rows(rows, answer);
        mysql_free_result(rows);
        if (mysql_errno(mysql))
            return false;
    }
    answer_statement_done(answer, matched);
    return true;
}

static bool ends_connection(unsigned code)
{
    switch (code) {
    case 1053: /* the server is shutting down */
    case 1152: /* connection aborted */
    case 1153: /* packet too large */
    case 1927: /* MariaDB: connection killed */
    case 3169: /* MySQL: session killed */
        return true;
    default:
        return code >= CR_MIN_ERROR && code <= CR_MAX_ERROR;
    }
}

static void run(void *link, const char *sql, struct answer *answer)
{
    MYSQL *mysql = link;
    int state = mysql_real_query(mysql, sql, strlen(sql)) ? 1 : 0;
    while (state == 0)
        state = read_statement(mysql, answer) ? mysql_next_result(mysql) : 1;
    if (state < 0)
        return;

    unsigned code = mysql_errno(mysql);
    struct db_result *result = answer->result;
    result->status = ends_connection(code) ? DB_LOST : DB_REFUSED;
    result->message = answer_line(answer->arena, mysql_error(mysql));
    if (code < CR_MIN_ERROR || code > CR_MAX_ERROR)
        result->code = arena_printf(answer->arena, "%u", code);
}

static void quote_awkward(GString *out, const char *text)
{
    g_string_append(out, "_utf8mb4 X'");
    for (; *text; text++)
        g_string_append_printf(out, "%02X", (unsigned char)*text);
    g_string_append_c(out, '\'');
}

const struct db_driver mysql_driver = {
    .initialize = initialize,
    .connect = connect_to,
    .close = close_link,
    .socket = socket_of,
    .session_id = session_id,
    .in_transaction = in_transaction,
    .run = run,
    .cancel_format = "KILL QUERY %s",
    .terminate_format = "KILL %s",
    .name_quote = '`',
    .quote_awkward = quote_awkward,
};
