#include "agent/executor/connection_log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { BUFFER_SIZE = 4 * 1024 };

struct connection_log {
    char *path;
    FILE *file;
    uint64_t size, limit;
    char buffer[BUFFER_SIZE];
};

static FILE *open_file(struct connection_log *log)
{
    FILE *file = fopen(log->path, "ae");
    if (file)
        setvbuf(file, log->buffer, _IOFBF, sizeof log->buffer);
    return file;
}

struct connection_log *connection_log_open(const char *folder, const char *worker, uint64_t limit, struct error *err)
{
    /* A replayed case names its own workers. */
    g_autofree char *name = g_strcanon(g_strdup(worker), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_", '_');
    struct connection_log *log = g_malloc(sizeof *log);
    log->path = g_strdup_printf("%s/sql-conn-%s.log", folder, name);
    log->size = 0;
    log->limit = limit;
    log->file = open_file(log);
    if (log->file)
        return log;
    error_errno(err, "cannot open %s", log->path);
    connection_log_close(log);
    return NULL;
}

void connection_log_close(struct connection_log *log)
{
    if (!log)
        return;
    if (log->file)
        fclose(log->file);
    g_free(log->path);
    g_free(log);
}

static void rotate(struct connection_log *log)
{
    g_autofree char *older = g_strconcat(log->path, ".1", NULL);
    log->size = 0;
    if (fflush(log->file) != 0 || rename(log->path, older) != 0)
        return;
    FILE *fresh = open_file(log);
    if (fresh) {
        fclose(log->file);
        log->file = fresh;
    }
}

static void put(struct connection_log *log, const char *text, size_t length)
{
    log->size += fwrite_unlocked(text, 1, length, log->file);
}

/* printf would cost more than all the rest of a line. */
static char *append_number(char *end, const char *label, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    return mempcpy(stpcpy(end, label), digits + sizeof digits - count, count);
}

void connection_log_add(struct connection_log *log, const struct logged_statement *statement)
{
    if (log->size > log->limit)
        rotate(log);
    for (const char *sql = statement->sql;; sql++) {
        size_t length = strcspn(sql, "\r\n");
        put(log, sql, length);
        sql += length;
        if (!*sql)
            break;
        put(log, " ", 1);
    }

    char fields[128];
    char *end = stpcpy(fields, "; --");
    if (statement->position)
        end = append_number(append_number(end, " n=", statement->epoch), ".", statement->position);
    end = append_number(end, " seq=", statement->sequence);
    end = stpcpy(append_number(end, " us=", statement->microseconds), " result=");
    put(log, fields, (size_t)(end - fields));
    put(log, statement->result, strlen(statement->result));
    put(log, "\n", 1);
}

bool connection_log_flush(struct connection_log *log, struct error *err)
{
    if (fflush(log->file) != 0)
        return error_errno(err, "cannot write %s", log->path);
    return !ferror(log->file) || error_set(err, "cannot write %s", log->path);
}
