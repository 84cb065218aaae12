#include "agent/reduce/repro.h"

#include <stdlib.h>
#include <string.h>

#include "agent/executor/transcript.h"
#include "agent/reduce/draft.h"
#include "agent/reduce/tree.h"
#include "common/message.h"
#include "common/signature.h"
#include "common/words.h"
#include "common/yaml_print.h"

enum { MOST_EVIDENCE_LINES = 12, MOST_SETTINGS = 8 };

static void add_culprit(Finding *finding, Setting *setting, struct arena *arena)
{
    size_t at = 0;
    while (at < finding->n_culprits && !setting_names_equal(finding->culprits[at]->name, setting->name))
        at++;
    if (at == finding->n_culprits)
        ARENA_PUSH(arena, finding, culprits, setting);
    finding->culprits[at] = setting;
}

static void add_culprits(Finding *finding, struct settings settings, struct arena *arena)
{
    for (size_t i = 0; i < settings.n_items; i++)
        add_culprit(finding, settings.items[i], arena);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(Setting *const *)a)->name, (*(Setting *const *)b)->name);
}

static Finding *reduced_finding(const Case *reduced, struct arena *arena)
{
    Finding *finding = message_copy(arena, reduced->finding);
    finding->reduced = true;
    finding->n_culprits = finding->n_features = 0;
    add_culprits(finding, draft_startup_settings(reduced, NULL, arena), arena);
    size_t fault = draft_fault(reduced);
    for (size_t i = 0; i < reduced->n_operations; i++) {
        const Operation *operation = reduced->operations[i];
        if (operation->toggle && operation->toggle->setting)
            add_culprit(finding, operation->toggle->setting, arena);
        if (operation->step && operation->step->set)
            add_culprits(finding, SETTINGS_OF(operation->step->set, config), arena);
        for (size_t side = 0; operation->comparison && side < operation->comparison->n_sides; side++)
            add_culprits(finding, SETTINGS_OF(operation->comparison->sides[side], settings), arena);
        if (i == fault)
            tree_add_features(operation, finding, arena);
    }
    bool plain = finding_is_plain(finding);
    for (size_t i = 0; plain && i < reduced->n_operations; i++)
        tree_add_features(reduced->operations[i], finding, arena);
    if (finding->n_culprits > 1)
        qsort((void *)finding->culprits, finding->n_culprits, sizeof(Setting *), compare_names);
    return finding;
}

struct script {
    GString *text;
    const Case *reduced;
    Flavor flavor;
    bool stock_client;
    uint32_t statements;
    struct arena *arena;
};

/* A carriage return ends a comment too. */
static void comment(struct script *script, const char *indent, const char *text, guint most_lines)
{
    g_autofree char *valid = g_strchomp(g_utf8_make_valid(text, -1));
    g_auto(GStrv) lines = g_strsplit_set(valid, "\n\r", -1);
    guint count = g_strv_length(lines);
    for (guint i = 0; i < MIN(count, most_lines); i++)
        g_string_append_printf(script->text, "-- %s%s\n", indent, lines[i]);
    if (count > most_lines)
        g_string_append_printf(script->text, "-- %s(%u more lines)\n", indent, count - most_lines);
}

#define SAY(script, ...) comment(script, "", arena_printf((script)->arena, __VA_ARGS__), G_MAXUINT)

static void print_evidence(struct script *script, const Finding *finding, const char *name, const char *heading)
{
    for (size_t i = 0; i < finding->n_evidence; i++) {
        if (g_str_equal(finding->evidence[i]->name, name)) {
            SAY(script, "%s:", heading);
            comment(script, "  ", finding->evidence[i]->value, MOST_EVIDENCE_LINES);
        }
    }
}

static void print_node(struct script *script, const NodeSpec *node)
{
    struct settings settings = draft_startup_settings(script->reduced, node, script->arena);
    if (*node->replicates)
        SAY(script, "Node %s replicates %s%s.", node->name, node->replicates, node->logical ? " logically" : "");
    if (settings.n_items > 0)
        SAY(script, "Start %s with:", script->reduced->spec->scenario->n_nodes > 1 ? node->name : "the server");
    for (size_t i = 0; i < settings.n_items; i++)
        comment(script, "  ", setting_config_line(script->flavor, settings.items[i], script->arena), G_MAXUINT);
    for (size_t i = 0; i < node->n_init_args; i++)
        SAY(script, "Initialize it with %s", node->init_args[i]);
    for (size_t i = 0; i < node->n_files; i++)
        SAY(script, "It needs the file %s, from trial.yaml.", node->files[i]->name);
}

static void print_header(struct script *script, const Finding *finding)
{
    const Case *reduced = script->reduced;
    SAY(script, "%s", signature_of(finding, script->arena).title);
    SAY(script, "Server: %s %s", ENUM_WORD(flavor, script->flavor), reduced->server->version_text);
    for (size_t i = 0; i < finding->n_culprits && finding->n_culprits <= MOST_SETTINGS; i++)
        SAY(script, "Setting: %s = %s", finding->culprits[i]->name, finding->culprits[i]->value);
    for (size_t i = 0; i < reduced->spec->scenario->n_nodes; i++)
        print_node(script, reduced->spec->scenario->nodes[i]);
    SAY(script, "Seen: %s", finding->message);
    if (finding->n_frames > 1)
        SAY(script, "Signature: %s", signature_of(finding, script->arena).text);
    print_evidence(script, finding, "expected", "Expected");
    print_evidence(script, finding, "actual", "Actual");
    if (!script->stock_client)
        SAY(script, "One client cannot run this alone: use `squall replay` on this file's folder.");
    g_string_append_c(script->text, '\n');
}

/* Any other line with a semicolon, such as a SET and its PREPARE, holds two statements on purpose. */
static bool may_be_compound(const char *sql)
{
    static const char *const openers[] = {"CREATE", "ALTER", "BEGIN",  "IF",  "CASE",
                                          "LOOP",   "WHILE", "REPEAT", "FOR", NULL};
    return sql_begins_with(sql, openers);
}

/* The mysql client would split a compound statement at its semicolons. */
static void print_sql(struct script *script, const char *sql, const char *remark)
{
    g_autofree char *line = g_strstrip(g_strdup(sql));
    size_t length = strlen(line);
    while (length > 0 && line[length - 1] == ';')
        line[--length] = '\0';
    bool mysql = script->flavor == FLAVOR__MYSQL;
    bool compound = mysql && strchr(line, ';') && may_be_compound(line);
    const char *last_line = strrchr(line, '\n');
    bool ends_in_comment =
        (last_line && strstr(last_line, "--")) || (mysql && strchr(last_line ? last_line : line, '#'));
    g_string_append_printf(script->text, "%s%s%s%s", compound ? "DELIMITER $$\n" : "", line,
                           ends_in_comment ? "\n" : "", compound ? "$$" : ";");
    g_autofree char *flat = g_strdelimit(g_strdup(remark), "\r\n", ' ');
    g_string_append_printf(script->text, "%s%s\n%s", *flat ? " -- " : "", flat, compound ? "DELIMITER ;\n" : "");
    script->statements++;
}

static void print_all(struct script *script, char *const *statements, size_t count, const char *remark)
{
    for (size_t i = 0; i < count; i++)
        print_sql(script, statements[i], remark);
}

static const char *remark_of(const struct script *script, const Operation *operation, const char *note)
{
    if (script->stock_client)
        return note;
    const char *node = script->reduced->spec->scenario->n_nodes > 1 ? operation->node : "";
    return arena_printf(script->arena, "%s%s%s%s%s", operation->worker, *node ? " on " : "", node, *note ? ": " : "",
                        note);
}

/* With nothing after it and no other connection, a comparison needs no snapshot and no clean-up. */
static bool can_print_plainly(const struct script *script, const Operation *operation)
{
    const Comparison *comparison = operation->comparison;
    if (!script->stock_client || operation != script->reduced->operations[script->reduced->n_operations - 1])
        return false;
    for (size_t i = 0; i + 1 < comparison->n_sides; i++)
        if (comparison->sides[i]->n_settings > 0)
            return false;
    return true;
}

static struct lines plain_lines(const struct script *script, const Comparison *comparison)
{
    struct lines lines = {0};
    struct arena *arena = script->arena;
    for (size_t i = 0; i < comparison->n_sides; i++) {
        const Side *side = comparison->sides[i];
        bool last = i + 1 == comparison->n_sides, undone = comparison->writes && !last;
        for (size_t j = 0; j < side->n_settings; j++)
            lines_add(&lines, setting_session_sql(script->flavor, side->settings[j], arena), 0, arena);
        if (undone)
            lines_add(&lines, "BEGIN", 0, arena);
        transcript_question(&lines, phrases_of(script->reduced->server), side, (struct settings){0}, 0, arena);
        for (size_t j = 0; !last && j < side->n_after; j++)
            lines_add(&lines, side->after[j]->sql, 0, arena);
        if (undone)
            lines_add(&lines, "ROLLBACK", 0, arena);
    }
    return lines;
}

static const char *note_of(const Case *reduced, const Operation *operation, const char *sql, struct arena *arena)
{
    bool at_fault = operation->started == reduced->finding->sequence;
    if (!operation->comparison) {
        if (at_fault)
            return "shows the fault";
        return operation_failed(operation) && *operation->result ? arena_printf(arena, "ends in %s", operation->result)
                                                                 : "";
    }
    for (size_t i = 0; at_fault && i < operation->comparison->n_sides; i++) {
        const Side *side = operation->comparison->sides[i];
        if (side->query->sql != sql)
            continue;
        if (reduced->finding->kind != FINDING_KIND__WRONG_RESULT)
            return i + 1 == operation->comparison->n_sides ? "shows the fault" : "";
        return arena_printf(arena, "%s%s", i == 0 ? "expected" : "actual", side->touched ? ": the rows matched" : "");
    }
    return "";
}

static void print_pause(struct script *script, uint32_t ms)
{
    const char *sleep = script->flavor == FLAVOR__MYSQL ? "DO SLEEP" : "SELECT pg_sleep";
    if (ms && script->stock_client)
        print_sql(script, arena_printf(script->arena, "%s(%u.%03u)", sleep, ms / 1000, ms % 1000), "");
    else if (ms)
        SAY(script, "Wait %u ms.", ms);
}

/* A check over the whole database names the query that shows what it found. */
static void print_check(struct script *script, const Operation *operation)
{
    const Finding *finding = script->reduced->finding;
    SAY(script, "Check: %s", operation->check);
    bool last = operation == script->reduced->operations[script->reduced->n_operations - 1];
    for (size_t i = 0; last && i < finding->n_evidence; i++)
        if (g_str_equal(finding->evidence[i]->name, "statement"))
            print_sql(script, finding->evidence[i]->value, "shows the fault");
}

static void print_operation(struct script *script, size_t index)
{
    Operation *const *operations = script->reduced->operations;
    const Operation *operation = operations[index];
    bool reloaded =
        index >= 2 && operations[index - 2]->toggle && operations[index - 2]->toggle->mechanism == MECHANISM__RELOAD;
    print_pause(script, MAX(operation->pause_ms, reloaded ? (uint32_t)RELOAD_PAUSE_MS : 0));
    if (operation->step) {
        g_autofree char *text = yaml_print(operation->step);
        script->statements++;
        SAY(script, "Step:");
        comment(script, "  ", text, G_MAXUINT);
    } else if (!operation->statement && !operation->comparison) {
        print_check(script, operation);
    }
    struct lines lines = operation->comparison && can_print_plainly(script, operation)
                             ? plain_lines(script, operation->comparison)
                             : transcript_of(script->reduced->server, operation, script->arena);
    for (size_t i = 0; i < lines.n_items; i++) {
        const char *sql = lines.items[i].sql;
        print_sql(script, sql, remark_of(script, operation, note_of(script->reduced, operation, sql, script->arena)));
    }
}

static void print_preamble(struct script *script)
{
    const Scenario *scenario = script->reduced->spec->scenario;
    const char *greeting = phrases_of(script->reduced->server)->greeting;
    const char *everywhere = script->stock_client ? "" : "on every connection";
    /* Tables take their collation from the database, and a trial's has the one that its connections have. */
    const char *collation = greeting ? strstr(greeting, " COLLATE ") : NULL;
    if (collation)
        print_sql(script, arena_printf(script->arena, "ALTER DATABASE%s", collation), "");
    if (greeting)
        print_sql(script, greeting, everywhere);
    for (size_t i = 0; i < scenario->n_nodes; i++)
        print_all(script, scenario->nodes[i]->setup, scenario->nodes[i]->n_setup, "and then restart the server");
    print_all(script, scenario->setup, scenario->n_setup, "");
    print_all(script, scenario->connection_setup, scenario->n_connection_setup, everywhere);
}

Reduction *repro_describe(const Case *reduced, struct arena *arena)
{
    Reduction *reduction = MESSAGE_NEW(arena, reduction);
    reduction->finding = reduced_finding(reduced, arena);
    reduction->settings = (uint32_t)reduction->finding->n_culprits;
    reduction->stock_client =
        draft_connections(reduced) <= 1 && !draft_has_steps(reduced) && reduced->spec->scenario->n_nodes <= 1;

    g_autoptr(GString) text = g_string_new(NULL);
    struct script script = {text, reduced, reduced->server->flavor, reduction->stock_client, 0, arena};
    print_header(&script, reduction->finding);
    print_preamble(&script);
    for (size_t i = 0; i < reduced->n_operations; i++)
        print_operation(&script, i);
    reduction->statements = script.statements;
    reduction->repro = arena_strdup(arena, text->str);
    return reduction;
}
