#include "agent/check/contents.h"

#include <string.h>

#include "agent/check/row_sets.h"

/* `catalog` gives, table by table: its name, a column to read or NULL, and a line of its schema. A virtual column
 * holds nothing, so it is not read. Under some of MySQL's settings, a semijoin of its views takes minutes to plan. */
static const struct {
    const char *setup;
    const char *catalog;
    const char *from;
} flavors[] = {
    [FLAVOR__POSTGRES] =
        {"SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres; SET TimeZone = 'GMT'; SET extra_float_digits = 3;"
         "SET bytea_output = hex; SET quote_all_identifiers = off; SET standard_conforming_strings = on",
         "WITH t AS (SELECT c.oid, c.oid::regclass::text AS name FROM pg_class c"
         " WHERE c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND c.oid >= 16384)"
         " SELECT name, col, line FROM ("
         "SELECT name, 0 AS part, attnum, CASE WHEN attgenerated <> 'v' THEN quote_ident(attname) END AS col,"
         " concat_ws(' ', attname, format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NOT NULL' END) AS line"
         " FROM t JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped"
         " UNION ALL SELECT name, 1, 0, NULL, 'index ' || indexrelid::regclass::text"
         " FROM t JOIN pg_index ON indrelid = t.oid AND indisvalid"
         " UNION ALL SELECT name, 2, 0, NULL, 'constraint ' || conname FROM t JOIN pg_constraint ON conrelid = t.oid"
         " AND contype <> 'n') s ORDER BY name COLLATE \"C\", part, attnum, line COLLATE \"C\"",
         "FROM ONLY"},
    [FLAVOR__MYSQL] =
        {"SET time_zone = '+00:00', sql_mode = '', sql_select_limit = DEFAULT",
         "SELECT CONCAT('`', REPLACE(s.name, '`', '``'), '`'), col, line FROM ("
         "SELECT table_name AS name, 0 AS part, ordinal_position AS place,"
         " IF(extra LIKE '%VIRTUAL%', NULL, CONCAT('`', REPLACE(column_name, '`', '``'), '`')) AS col,"
         " CAST(CONCAT_WS(' ', column_name, column_type, IF(is_nullable = 'NO', 'NOT NULL', NULL)) AS BINARY) AS line"
         " FROM information_schema.columns WHERE table_schema = DATABASE()"
         " UNION ALL SELECT table_name, 1, 0, NULL,"
         " CAST(CONCAT_WS(' ', 'index', index_name, seq_in_index, column_name) AS BINARY)"
         " FROM information_schema.statistics WHERE table_schema = DATABASE()) s"
         " WHERE s.name IN (SELECT /*+ SUBQUERY(MATERIALIZATION) */ table_name FROM information_schema.tables"
         " WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND engine NOT IN ('MEMORY', 'BLACKHOLE'))"
         " ORDER BY CAST(s.name AS BINARY), part, place, line",
         "FROM"},
};

struct catalog_reader {
    struct contents *contents;
    struct arena *arena;
    const char *from;
    char *table; /* the one whose lines are arriving */
    GString *columns, *schema;
};

static void finish_table(struct catalog_reader *reader)
{
    if (!reader->table)
        return;
    struct table_digest table = {
        .name = reader->table,
        .schema = arena_strdup(reader->arena, reader->schema->str),
        .query = arena_printf(reader->arena, "SELECT %s %s %s", reader->columns->len ? reader->columns->str : "1",
                              reader->from, reader->table),
    };
    ARENA_PUSH(reader->arena, reader->contents, tables, table);
    g_string_truncate(reader->columns, 0);
    g_string_truncate(reader->schema, 0);
}

static void read_catalog_row(void *context, const struct db_row *row)
{
    struct catalog_reader *reader = context;
    if (g_strcmp0(reader->table, row->cells[0]) != 0) {
        finish_table(reader);
        reader->table = arena_strdup(reader->arena, row->cells[0]);
    }
    if (row->cells[1])
        g_string_append_printf(reader->columns, "%s%s", reader->columns->len ? ", " : "", row->cells[1]);
    g_string_append_printf(reader->schema, "%s\n", row->cells[2]);
}

static void digest_row(void *context, const struct db_row *row)
{
    struct table_digest *table = context;
    table->rows++;
    table->hash += row_hash(row);
}

static bool stream(struct db *db, const char *sql, uint32_t limit_ms, const struct db_reader *reader,
                   struct contents *contents, struct error *err)
{
    const struct db_result *result = db_stream(db, sql, limit_ms, reader);
    if (result->status == DB_OK)
        return true;
    contents->failed_sql = sql;
    contents->failure = result;
    return error_set(err, "%s (%s), in %.200s", result->message, result->code, sql);
}

bool contents_read(struct db *db, uint32_t limit_ms, struct arena *arena, struct contents *contents, struct error *err)
{
    Flavor flavor = db_flavor(db);
    g_autoptr(GString) columns = g_string_new("");
    g_autoptr(GString) schema = g_string_new("");
    struct catalog_reader catalog = {contents, arena, flavors[flavor].from, NULL, columns, schema};
    *contents = (struct contents){0};
    if (!stream(db, flavors[flavor].setup, limit_ms, NULL, contents, err) ||
        !stream(db, flavors[flavor].catalog, limit_ms,
                &(struct db_reader){.row = read_catalog_row, .context = &catalog}, contents, err))
        return false;
    finish_table(&catalog);
    for (size_t i = 0; i < contents->n_tables; i++) {
        struct db_reader reader = {.row = digest_row, .context = &contents->tables[i]};
        if (!stream(db, contents->tables[i].query, limit_ms, &reader, contents, err))
            return false;
    }
    return true;
}

const struct table_digest *contents_table(const struct contents *contents, const char *name)
{
    for (size_t i = 0; i < contents->n_tables; i++)
        if (strcmp(contents->tables[i].name, name) == 0)
            return &contents->tables[i];
    return NULL;
}

enum mismatch contents_compare(const struct contents *expected, const struct contents *actual, const char **name)
{
    for (size_t i = 0; i < expected->n_tables; i++) {
        const struct table_digest *wanted = &expected->tables[i];
        const struct table_digest *found = contents_table(actual, *name = wanted->name);
        if (!found)
            return TABLE_MISSING;
        if (strcmp(wanted->schema, found->schema) != 0)
            return SCHEMA_DIFFERS;
        if (wanted->rows != found->rows || wanted->hash != found->hash)
            return ROWS_DIFFER;
    }
    for (size_t i = 0; i < actual->n_tables; i++)
        if (!contents_table(expected, *name = actual->tables[i].name))
            return TABLE_EXTRA;
    return NO_MISMATCH;
}

const char *contents_difference(const struct contents *expected, const struct contents *actual, struct arena *arena)
{
    static const char *const phrases[] = {
        [TABLE_MISSING] = "is missing",
        [TABLE_EXTRA] = "should not be there",
        [SCHEMA_DIFFERS] = "has other columns, indexes or constraints",
        [ROWS_DIFFER] = "has other rows",
    };
    const char *name;
    enum mismatch mismatch = contents_compare(expected, actual, &name);
    return mismatch == NO_MISMATCH ? NULL : arena_printf(arena, "table \"%s\" %s", name, phrases[mismatch]);
}
