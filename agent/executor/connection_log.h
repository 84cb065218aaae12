/* A connection's log: SQL that the stock client can run, one statement a line, then "; -- " and fields. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct logged_statement {
    const char *sql;
    uint32_t epoch, position; /* a position of 0 is an unplanned statement */
    uint64_t sequence;
    uint64_t microseconds;
    const char *result;
};

/* Appends to sql-conn-<worker>.log in `folder`. Past `limit` bytes the file becomes sql-conn-<worker>.log.1, in place
 * of any earlier one. The log belongs to one thread at a time. */
struct connection_log *connection_log_open(const char *folder, const char *worker, uint64_t limit, struct error *err);
void connection_log_close(struct connection_log *log);

/* A failure to write shows at the next flush. */
void connection_log_add(struct connection_log *log, const struct logged_statement *statement);
bool connection_log_flush(struct connection_log *log, struct error *err);
