#include <string.h>

#include "agent/vars/catalog.h"
#include "agent/vars/dialect.h"
#include "agent/vars/probe.h"
#include "agent/vars/spec.h"
#include "agent/vars/value.h"

#define FLAG_SET "optimizer_switch"

static const char *const no_options[] = {"check_constraint_checks",
                                         "foreign_key_checks",
                                         "profiling",
                                         "sql_auto_is_null",
                                         "sql_big_selects",
                                         "sql_buffer_result",
                                         "sql_if_exists",
                                         "sql_notes",
                                         "sql_quote_show_create",
                                         "sql_safe_updates",
                                         "sql_select_limit",
                                         "sql_warnings",
                                         "time_zone",
                                         "tx_isolation",
                                         "tx_read_only",
                                         "unique_checks",
                                         NULL};

/* The setting as the server knows it: a flag becomes a value of its set. */
static Setting native(const Setting *setting, struct arena *arena)
{
    Setting known = *setting;
    if (g_ascii_strncasecmp(setting->name, FLAG_SET ".", sizeof FLAG_SET) == 0) {
        const char *value = values_equal(setting->value, "on")    ? "on"
                            : values_equal(setting->value, "off") ? "off"
                                                                  : setting->value;
        known.name = FLAG_SET;
        known.value = arena_printf(arena, "%s=%s", setting->name + sizeof FLAG_SET, value);
    }
    return known;
}

static const char *config_line(const Setting *setting, struct arena *arena)
{
    Setting known = native(setting, arena);
    g_autoptr(GString) value = g_string_new(known.value);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    g_string_replace(value, "\r", "\\r", 0);
    return arena_printf(arena, "%s = \"%s\"", known.name, value->str);
}

/* It may still be an option that is no variable, or a plugin's. */
static const char *optional_prefix(const char *name)
{
    return g_str_has_prefix(name, FLAG_SET ".") ? "# This build lacks " : "loose_";
}

/* SET takes neither a quoted number, nor the suffixes and the truth values of an option file. */
static const char *value_sql(const char *value, struct arena *arena)
{
    double number;
    if (value_number(FLAVOR__MYSQL, value, 1, &number))
        return g_ascii_isalpha(value[strlen(value) - 1]) ? arena_printf(arena, "%.0f", number) : value;
    if (g_ascii_strcasecmp(value, "true") == 0 || g_ascii_strcasecmp(value, "false") == 0 || value_is_default(value))
        return value;
    return db_quote_literal(arena, FLAVOR__MYSQL, value);
}

static const char *assignment(const char *verb, const Setting *setting, struct arena *arena)
{
    Setting known = native(setting, arena);
    const char *name = g_strdelimit(arena_strdup(arena, known.name), "-", '_');
    return arena_printf(arena, "%s %s = %s", verb, name, value_sql(known.value, arena));
}

static const char *session_sql(const Setting *setting, struct arena *arena)
{
    return assignment("SET SESSION", setting, arena);
}

static struct toggle_sql global_sql(const Setting *setting, struct arena *arena)
{
    return (struct toggle_sql){{assignment("SET GLOBAL", setting, arena)}, 1};
}

static struct scoped_sql scoped_sql(const Setting *setting, struct arena *arena)
{
    /* A user variable's name holds 64 characters. */
    const char *saved = arena_printf(arena, "@was_%08x", g_str_hash(setting->name));
    const char *name = native(setting, arena).name;
    return (struct scoped_sql){
        assignment(arena_printf(arena, "SET %s = @@SESSION.%s, SESSION", saved, name), setting, arena),
        arena_printf(arena, "SET SESSION %s = %s", name, saved)};
}

static void add_flags(Probe *probe, const char *flags, struct arena *arena)
{
    g_auto(GStrv) words = g_strsplit_set(flags, ",=", -1);
    for (char **word = words; word[0] && word[1]; word += 2)
        probe_add_words(probe_add(probe, arena_printf(arena, FLAG_SET ".%s", word[0]), word[1], arena), "on,off",
                        arena);
}

static bool list(struct db *db, enum value_scope scope, Probe *probe, struct arena *arena, struct error *err)
{
    const char *sql = scope == SESSION_VALUES ? "SHOW SESSION VARIABLES" : "SHOW GLOBAL VARIABLES";
    const struct db_result *result = db_require(db, sql, VARS_QUERY_LIMIT_MS, err);
    for (size_t i = 0; result && i < result->n_rows; i++) {
        const char *const *cells = result->rows[i].cells;
        const ProbedVariable *variable = probe_add(probe, cells[0], cells[1] ? cells[1] : "", arena);
        if (strcmp(variable->name, FLAG_SET) == 0)
            add_flags(probe, variable->value, arena);
    }
    return result;
}

static bool add_ranges(struct db *db, const ServerInfo *server, Probe *probe, struct arena *arena, struct error *err)
{
    const char *sql = server->mariadb
                          ? "SELECT variable_name, numeric_min_value, numeric_max_value,"
                            " IF(variable_type IN ('ENUM', 'BOOLEAN'), enum_value_list, NULL)"
                            " FROM information_schema.system_variables"
                          : "SELECT variable_name, min_value, max_value, NULL FROM performance_schema.variables_info";
    const struct db_result *result = db_require(db, sql, VARS_QUERY_LIMIT_MS, err);
    for (size_t i = 0; result && i < result->n_rows; i++) {
        const char *const *cells = result->rows[i].cells;
        ProbedVariable *variable = (ProbedVariable *)probe_find(probe, cells[0]);
        if (variable) {
            probe_set_bounds(variable, cells[1], cells[2]);
            probe_add_words(variable, cells[3], arena);
        }
    }
    return result;
}

/* The server checks the scope before it computes the value, which fails, so nothing changes. */
static bool has_scope(struct db *db, const char *scope, const ProbedVariable *variable, struct arena *arena)
{
    static const char *const refusals[] = {"1228", "1229", "1238", "1621", NULL};
    Setting setting = {.name = variable->name, .value = ""};
    const char *sql = arena_printf(arena, "SET %s %s = (SELECT 1 UNION SELECT 2)", scope, native(&setting, arena).name);
    return !g_strv_contains(refusals, db_query(db, sql, VARS_QUERY_LIMIT_MS)->code);
}

static void try_words(struct db *db, ProbedVariable *variable, char *const *words, size_t n_words, struct arena *arena)
{
    Toggle toggle = {.mechanism = variable->mechanisms[0]};
    for (size_t i = 0; i < n_words && toggle.mechanism != MECHANISM__STARTUP; i++) {
        double number;
        if (value_number(FLAVOR__MYSQL, words[i], 1, &number))
            continue;
        toggle.setting = setting_new(arena, variable->name, words[i]);
        if (db_query(db, toggle_sql(FLAVOR__MYSQL, &toggle, arena).statements[0], VARS_QUERY_LIMIT_MS)->status != DB_OK)
            ARENA_PUSH(arena, variable, refused, words[i]);
        toggle.setting->value = variable->value;
        db_query(db, toggle_sql(FLAVOR__MYSQL, &toggle, arena).statements[0], VARS_QUERY_LIMIT_MS);
    }
}

/* Only MariaDB lists the words of an enum, and nobody lists those of a set, so the catalog's are tried. */
static void try_catalog_words(struct db *db, Probe *probe, struct arena *arena)
{
    const struct catalog *catalog = catalog_of(FLAVOR__MYSQL);
    for (size_t i = 0; i < catalog->n_specs; i++) {
        const VariableSpec *spec = catalog->specs[i];
        ProbedVariable *variable = (ProbedVariable *)probe_find(probe, spec->name);
        if (!variable || (spec->n_choices == 2 && !spec->n_flips && values_equal(spec->choices[0], "on")))
            continue;
        try_words(db, variable, spec->choices, spec->n_choices, arena);
        try_words(db, variable, spec->flips, spec->n_flips, arena);
    }
}

static bool examine(struct db *db, const ServerInfo *server, Probe *probe, struct arena *arena, struct error *err)
{
    if (!add_ranges(db, server, probe, arena, err))
        return false;
    for (size_t i = 0; i < probe->n_variables; i++) {
        ProbedVariable *variable = probe->variables[i];
        if (has_scope(db, "SESSION", variable, arena))
            ARENA_PUSH(arena, variable, mechanisms, MECHANISM__SESSION);
        if (has_scope(db, "GLOBAL", variable, arena))
            ARENA_PUSH(arena, variable, mechanisms, MECHANISM__GLOBAL);
        ARENA_PUSH(arena, variable, mechanisms, MECHANISM__STARTUP);
    }
    try_catalog_words(db, probe, arena);
    return db_alive(db) || error_set(err, "the server hung up");
}

static bool may_load(const char *name G_GNUC_UNUSED, struct settings fixed, bool has_setup)
{
    return has_setup || settings_get(fixed, "plugin_load") || settings_get(fixed, "plugin_load_add") ||
           settings_get(fixed, "early_plugin_load");
}

const struct vars_dialect mysql_vars = {
    .server_wide = MECHANISM__GLOBAL,
    .no_options = no_options,
    .config_line = config_line,
    .optional_prefix = optional_prefix,
    .session_sql = session_sql,
    .server_wide_sql = global_sql,
    .scoped_sql = scoped_sql,
    .list = list,
    .examine = examine,
    .may_load = may_load,
};
