#include "agent/check/structure.h"

#include <string.h>

#include "agent/check/row_sets.h"

/* A verifier is a query that lists statements, one for each object, and a judge of their answers. */
struct verifier {
    Flavor flavor;
    const char *list;
    void (*judge)(struct watch *watch, struct node *node, const char *sql, const struct db_result *result);
};

static void report(struct watch *watch, struct node *node, const char *sql, const char *message,
                   const struct db_result *result, const char *excuse)
{
    g_autoptr(Arena) arena = arena_new();
    struct row_set rows = {0};
    for (size_t i = 0; i < result->n_rows; i++)
        row_set_add(&rows, &result->rows[i], arena);
    Finding *finding = finding_new(arena, FINDING_KIND__CORRUPTION, "structure", node_name(node), "%s", message);
    if (excuse)
        finding->excuse = (char *)excuse;
    watch_report(watch, arena, finding, sql, "no damage", row_set_lacking(&rows, &(struct row_set){0}, arena));
}

static void judge_heap(struct watch *watch, struct node *node, const char *sql, const struct db_result *result)
{
    if (result->n_rows)
        report(watch, node, sql, db_first_cell(result), result, NULL);
}

/* CHECK TABLE also puts ordinary errors into rows, and those have no code. */
static bool speaks_of_damage(const char *type, const char *text)
{
    static const char *const ordinary[] = {"Lock wait timeout", "Deadlock",        "interrupted", "doesn't exist",
                                           "Operation failed",  "Server shutdown", "was killed"};
    if (g_ascii_strcasecmp(type, "error") != 0 && !g_str_has_prefix(text, "InnoDB:"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(ordinary); i++)
        if (strstr(text, ordinary[i]))
            return false;
    return true;
}

static char *damaged_index(const char *text)
{
    g_autoptr(GRegex) naming = g_regex_new("\\b[Ii]ndex ['`]?(\\w+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(naming, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Without unique_checks, duplicates can get into a unique index other than the primary key. */
static const char *excuse_for(struct watch *watch, struct node *node, const char *table, const char *text)
{
    const char *excuse = watch_setting_excuse(watch, node, "unique_checks", "off");
    g_autofree char *index = damaged_index(text);
    g_autoptr(Arena) arena = arena_new();
    struct visit visit;
    if (!excuse || !index || !visit_open(&visit, watch, node, arena))
        return NULL;
    const struct db_result *unique = visit_query(
        &visit, CHECK_STRUCTURE,
        arena_printf(arena,
                     "SELECT 1 FROM information_schema.statistics WHERE CONCAT(table_schema, '.', table_name) = %s"
                     " AND index_name = '%s' AND index_name <> 'PRIMARY' AND non_unique = 0",
                     db_quote_literal(arena, FLAVOR__MYSQL, table), index));
    bool explained = unique && unique->n_rows;
    visit_close(&visit);
    return explained ? excuse : NULL;
}

static void judge_table(struct watch *watch, struct node *node, const char *sql, const struct db_result *result)
{
    enum { TABLE = 0, TYPE = 2, TEXT = 3 };
    for (size_t i = 0; i < result->n_rows; i++) {
        const struct db_row *row = &result->rows[i];
        if (row->n_columns <= TEXT || !row->cells[TABLE] || !row->cells[TYPE] || !row->cells[TEXT])
            continue;
        if (g_ascii_strcasecmp(row->cells[TYPE], "note") == 0 ||
            !speaks_of_damage(row->cells[TYPE], row->cells[TEXT])) {
            if (g_ascii_strcasecmp(row->cells[TYPE], "error") == 0)
                return; /* an ordinary error, after which the server may call the table corrupt */
            continue;
        }
        report(watch, node, sql, row->cells[TEXT], result,
               excuse_for(watch, node, row->cells[TABLE], row->cells[TEXT]));
        return;
    }
}

#define OWN_RELATIONS                                                                                                  \
    " AND c.oid >= 16384 AND (c.relpersistence = 'p' OR (c.relpersistence = 'u' AND NOT pg_is_in_recovery()))"
#define INDEXES_OF(method)                                                                                             \
    " FROM pg_class c JOIN pg_index i ON i.indexrelid = c.oid JOIN pg_am a ON a.oid = c.relam"                         \
    " WHERE c.relkind = 'i' AND i.indisvalid AND i.indisready AND a.amname = '" method "'" OWN_RELATIONS
#define HAS_FUNCTION(name) " AND EXISTS (SELECT FROM pg_proc WHERE proname = '" name "')"

static const struct verifier verifiers[] = {
    {FLAVOR__POSTGRES,
     "SELECT format('SELECT bt_index_check(%L, true%s)', c.oid::regclass,"
     " CASE WHEN current_setting('server_version_num')::int >= 170000 THEN ', true' END)" INDEXES_OF("btree")
         HAS_FUNCTION("bt_index_check"),
     NULL},
    /* Only a tree of several levels has parents. The check needs a lock that a standby cannot take. */
    {FLAVOR__POSTGRES,
     "SELECT format('SELECT bt_index_parent_check(%L)', c.oid::regclass)" INDEXES_OF("btree")
         HAS_FUNCTION("bt_index_parent_check") " AND NOT pg_is_in_recovery() AND pg_relation_size(c.oid) > 16384",
     NULL},
    {FLAVOR__POSTGRES,
     "SELECT format('SELECT gin_index_check(%L)', c.oid::regclass)" INDEXES_OF("gin") HAS_FUNCTION("gin_index_check"),
     NULL},
    {FLAVOR__POSTGRES,
     "SELECT format('SELECT msg, blkno, offnum, attnum FROM verify_heapam(%L, check_toast => true) LIMIT 10',"
     " c.oid::regclass) FROM pg_class c JOIN pg_am a ON a.oid = c.relam"
     " WHERE c.relkind IN ('r', 'm', 't') AND a.amname = 'heap'" OWN_RELATIONS HAS_FUNCTION("verify_heapam"),
     judge_heap},
    {FLAVOR__MYSQL,
     "SELECT CONCAT('CHECK TABLE `', REPLACE(table_name, '`', '``'), '`') FROM information_schema.tables"
     " WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'",
     judge_table},
};

static void verify(struct visit *visit, const struct verifier *verifier)
{
    g_autoptr(GPtrArray) statements = visit_list(visit, CHECK_STRUCTURE, verifier->list);
    for (guint i = 0; i < statements->len && !recorder_halted(visit->watch->recorder); i++) {
        const struct db_result *result = visit_query(visit, CHECK_STRUCTURE, statements->pdata[i]);
        if (!result)
            continue;
        visit->watch->verdicts[CHECK_STRUCTURE]++;
        if (verifier->judge)
            verifier->judge(visit->watch, visit->node, statements->pdata[i], result);
    }
}

static void note_missing_verifiers(struct visit *visit)
{
    const char *sql = "SELECT max(proname) FROM pg_proc WHERE proname IN ('bt_index_check', 'verify_heapam')";
    const struct db_result *result = visit_query(visit, CHECK_STRUCTURE, sql);
    if (result && !db_first_cell(result))
        watch_skip(visit->watch, CHECK_STRUCTURE,
                   "the database has no amcheck extension, so tables are only read in full");
    else if (result && strcmp(db_first_cell(result), "verify_heapam") != 0)
        watch_skip(visit->watch, CHECK_STRUCTURE, "amcheck has no verify_heapam, so only indexes are verified");
}

void structure_check(const struct round *round)
{
    if (db_flavor(round->visits[0].db) == FLAVOR__POSTGRES)
        note_missing_verifiers(&round->visits[0]);
    for (size_t i = 0; i < round->n_visits; i++) {
        struct visit *visit = &round->visits[i];
        for (size_t j = 0; j < G_N_ELEMENTS(verifiers); j++)
            if (verifiers[j].flavor == db_flavor(visit->db))
                verify(visit, &verifiers[j]);
        if (visit_contents(visit))
            visit->watch->verdicts[CHECK_STRUCTURE]++;
    }
}

void structure_observe(struct watch_session *session, const struct deed *deed, const struct db_result *result)
{
    session->watch->verdicts[CHECK_STRUCTURE]++;
    judge_table(session->watch, session->node, deed->sql, result);
}
