#include "agent/check/plaintext.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>

#include "agent/vars/history.h"
#include "agent/workload/watched/marker.h"

/* Files that must not hold the marker, if one of the settings has always been on, or there are none. */
struct file_class {
    Flavor flavor;
    const char *name;
    const char *path; /* a regular expression, below the data folder */
    const char *settings[2];
};

static const struct file_class file_classes[] = {
    {FLAVOR__POSTGRES, "table", "^base/", {NULL}},
    {FLAVOR__MYSQL, "table", "\\.ibd$", {NULL}},
    {FLAVOR__MYSQL, "redo log", "ib_redo\\d+$|^ib_logfile", {"innodb_redo_log_encrypt", "innodb_encrypt_log"}},
    {FLAVOR__MYSQL, "undo log", "^undo_\\d+$|\\.ibu$", {"innodb_undo_log_encrypt"}},
    {FLAVOR__MYSQL, "binary log", "\\.\\d{6}$", {"binlog_encryption", "encrypt_binlog"}},
};

/* For each marked table, the statement that gets its pages written. */
static const char *const list_flushes[] = {
    [FLAVOR__POSTGRES] = "SELECT 'CHECKPOINT' FROM pg_class WHERE relname LIKE '" MARKED_PREFIX "%' LIMIT 1",
    [FLAVOR__MYSQL] = "SELECT CONCAT('FLUSH TABLES `', REPLACE(table_name, '`', '``'), '` FOR EXPORT; UNLOCK TABLES')"
                      " FROM information_schema.tables WHERE table_schema = DATABASE()"
                      " AND table_name LIKE '" MARKED_PREFIX "%'",
};

/* False if there is no marked table. */
static bool flush_marked_tables(struct visit *visit)
{
    g_autoptr(GPtrArray) flushes = visit_list(visit, CHECK_PLAINTEXT, list_flushes[db_flavor(visit->db)]);
    /* A table in a shared tablespace cannot be flushed, and is then judged by the pages that were written anyway. */
    for (guint i = 0; i < flushes->len && db_alive(visit->db); i++)
        db_query(visit->db, flushes->pdata[i], visit_limit_ms(visit));
    return flushes->len > 0;
}

/* A log keeps what was written while its encryption was off. */
static bool always_on(struct visit *visit, const char *setting)
{
    struct history *history = node_history(visit->node);
    return setting && history_may_have_held(history, setting, "on", 0, visit->watch->began, visit->arena) &&
           !history_may_have_held(history, setting, "off", 0, UINT64_MAX, visit->arena);
}

static bool encrypted(struct visit *visit, const struct file_class *class)
{
    return !class->settings[0] || always_on(visit, class->settings[0]) || always_on(visit, class->settings[1]);
}

/* The marker's offset, or -1. The server may shorten the file at any time, so it is read and not mapped. */
static long find_marker(const char *path)
{
    enum { BLOCK = 1 << 20, OVERLAP = sizeof PLAINTEXT_MARKER - 2 };
    FILE *file = fopen(path, "rbe");
    if (!file)
        return -1;
    g_autofree char *block = g_malloc(BLOCK);
    long found = -1;
    size_t length = BLOCK;
    for (long offset = 0; found < 0 && length == BLOCK && fseek(file, offset, SEEK_SET) == 0;
         offset += BLOCK - OVERLAP) {
        length = fread(block, 1, BLOCK, file);
        const char *marker = memmem(block, length, PLAINTEXT_MARKER, strlen(PLAINTEXT_MARKER));
        if (marker)
            found = offset + (marker - block);
    }
    fclose(file);
    return found;
}

static void report(struct visit *visit, const struct file_class *class, const char *path, long offset)
{
    Finding *finding = finding_new(visit->arena, FINDING_KIND__ASSERT, "plaintext", node_name(visit->node),
                                   "the %s file \"%s\" holds plaintext", class->name, path);
    watch_report(visit->watch, visit->arena, finding, NULL, "no " PLAINTEXT_MARKER,
                 arena_printf(visit->arena, PLAINTEXT_MARKER " at byte %ld of %s", offset, path));
}

static void scan(struct visit *visit, const struct file_class *class)
{
    char *folder = (char *)node_data_folder(visit->node);
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F)
            continue;
        const char *path = entry->fts_path + strlen(folder) + 1;
        if (!g_regex_match_simple(class->path, path, 0, 0))
            continue;
        visit->watch->verdicts[CHECK_PLAINTEXT]++;
        long offset = find_marker(entry->fts_path);
        if (offset >= 0)
            report(visit, class, path, offset);
    }
    fts_close(walk);
}

void plaintext_check(const struct round *round)
{
    for (size_t i = 0; i < round->n_visits; i++) {
        struct visit *visit = &round->visits[i];
        if (!flush_marked_tables(visit))
            return;
        for (size_t j = 0; j < G_N_ELEMENTS(file_classes); j++)
            if (file_classes[j].flavor == db_flavor(visit->db) && encrypted(visit, &file_classes[j]))
                scan(visit, &file_classes[j]);
    }
}
