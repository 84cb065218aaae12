#include <string.h>

#include "agent/vars/dialect.h"
#include "agent/vars/value.h"

static const char *config_line(const Setting *setting, struct arena *arena)
{
    g_autoptr(GString) value = g_string_new(setting->value);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "'", "''", 0);
    g_string_replace(value, "\n", "\\n", 0);
    g_string_replace(value, "\r", "\\r", 0);
    return arena_printf(arena, "%s = '%s'", setting->name, value->str);
}

/* The server takes any name with a dot, for an extension that it may load later. */
static const char *optional_prefix(const char *name)
{
    return strchr(name, '.') ? "" : "# This build lacks ";
}

/* SET takes one literal as one item of these lists, where the config file splits it at its commas. */
static bool is_quoted_list(const char *name)
{
    return setting_names_equal(name, "search_path") || setting_names_equal(name, "temp_tablespaces") ||
           g_str_has_suffix(name, "_preload_libraries");
}

static const char *list_sql(const char *list, struct arena *arena)
{
    g_auto(GStrv) items = g_regex_split_simple(",(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)", list, 0, 0);
    const char *sql = NULL;
    for (char **item = items; *item; item++) {
        g_autoptr(GString) name = g_string_new(g_strstrip(*item));
        if (name->len >= 2 && name->str[0] == '"') {
            g_string_erase(g_string_truncate(name, name->len - 1), 0, 1);
            g_string_replace(name, "\"\"", "\"", 0);
        }
        const char *literal = db_quote_literal(arena, FLAVOR__POSTGRES, name->str);
        sql = sql ? arena_printf(arena, "%s, %s", sql, literal) : literal;
    }
    return sql ? sql : "''";
}

static const char *assignment(const char *verb, const Setting *setting, struct arena *arena)
{
    const char *value = value_is_default(setting->value) ? setting->value
                        : is_quoted_list(setting->name)  ? list_sql(setting->value, arena)
                                                         : db_quote_literal(arena, FLAVOR__POSTGRES, setting->value);
    return arena_printf(arena, "%s %s = %s", verb, setting->name, value);
}

static const char *session_sql(const Setting *setting, struct arena *arena)
{
    return assignment("SET", setting, arena);
}

static struct toggle_sql reload_sql(const Setting *setting, struct arena *arena)
{
    return (struct toggle_sql){{assignment("ALTER SYSTEM SET", setting, arena), "SELECT pg_reload_conf()"}, 2};
}

static struct scoped_sql scoped_sql(const Setting *setting, struct arena *arena)
{
    return (struct scoped_sql){assignment("SET LOCAL", setting, arena),
                               arena_printf(arena, "SET LOCAL %s = DEFAULT", setting->name)};
}

static void add_mechanisms(ProbedVariable *variable, const char *context, struct arena *arena)
{
    bool session = g_str_has_suffix(context, "user");
    if (session)
        ARENA_PUSH(arena, variable, mechanisms, MECHANISM__SESSION);
    if (session || strcmp(context, "sighup") == 0)
        ARENA_PUSH(arena, variable, mechanisms, MECHANISM__RELOAD);
    if (strcmp(context, "internal") != 0)
        ARENA_PUSH(arena, variable, mechanisms, MECHANISM__STARTUP);
}

static bool list(struct db *db, enum value_scope scope, Probe *probe, struct arena *arena, struct error *err)
{
    enum { NAME, SERVER_VALUE, SESSION_VALUE, CONTEXT, UNIT, MIN, MAX, WORDS, OVERRIDDEN };
    const struct db_result *result =
        db_require(db,
                   "SELECT name, coalesce(reset_val, ''), coalesce(setting, ''), context,"
                   " CASE WHEN unit ~ '^[0-9]' THEN unit ELSE '1' || coalesce(unit, '') END, min_val, max_val,"
                   " CASE vartype WHEN 'bool' THEN 'on,off' ELSE array_to_string(enumvals, ',') END,"
                   " source IN ('global', 'database', 'user', 'database user', 'client') FROM pg_catalog.pg_settings",
                   VARS_QUERY_LIMIT_MS, err);
    for (size_t i = 0; result && i < result->n_rows; i++) {
        const char *const *cells = result->rows[i].cells;
        ProbedVariable *variable =
            probe_add(probe, cells[NAME], cells[scope == SESSION_VALUES ? SESSION_VALUE : SERVER_VALUE], arena);
        add_mechanisms(variable, cells[CONTEXT], arena);
        value_number(FLAVOR__POSTGRES, cells[UNIT], 1, &variable->unit);
        probe_set_bounds(variable, cells[MIN], cells[MAX]);
        probe_add_words(variable, cells[WORDS], arena);
        variable->overridden = cells[OVERRIDDEN][0] == 't';
    }
    return result;
}

static bool may_load(const char *name, struct settings fixed G_GNUC_UNUSED, bool has_setup G_GNUC_UNUSED)
{
    return strchr(name, '.');
}

static const char *load_sql(const char *name, struct arena *arena)
{
    return arena_printf(arena, "LOAD '%.*s'", (int)strcspn(name, "."), name);
}

const struct vars_dialect postgres_vars = {
    .server_wide = MECHANISM__RELOAD,
    .no_options = (const char *const[]){NULL},
    .config_line = config_line,
    .optional_prefix = optional_prefix,
    .session_sql = session_sql,
    .server_wide_sql = reload_sql,
    .scoped_sql = scoped_sql,
    .list = list,
    .may_load = may_load,
    .load_sql = load_sql,
};
