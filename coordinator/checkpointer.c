#include "coordinator/checkpointer.h"

#include <glib.h>
#include <poll.h>

#include "common/thread.h"

enum { INTERVAL_MS = 250, LOG_PAGES = 32768 };

struct checkpointer {
    sqlite3 *db;
    struct background background;
};

/* A checkpoint that fails loses nothing: the log keeps its pages. */
static void *run(void *argument)
{
    struct checkpointer *checkpointer = argument;
    while (poll(&(struct pollfd){checkpointer->background.stop, POLLIN, 0}, 1, INTERVAL_MS) <= 0)
        sqlite3_exec(checkpointer->db, "PRAGMA wal_checkpoint(PASSIVE)", NULL, NULL, NULL);
    return NULL;
}

struct checkpointer *checkpointer_start(sqlite3 *writer)
{
    struct checkpointer *checkpointer = g_new0(struct checkpointer, 1);
    sqlite3_wal_autocheckpoint(writer, LOG_PAGES);
    sqlite3_open_v2(sqlite3_db_filename(writer, "main"), &checkpointer->db, SQLITE_OPEN_READWRITE, NULL);
    background_start(&checkpointer->background, run, checkpointer);
    return checkpointer;
}

void checkpointer_stop(struct checkpointer *checkpointer)
{
    background_stop(&checkpointer->background);
    sqlite3_close(checkpointer->db);
    g_free(checkpointer);
}
