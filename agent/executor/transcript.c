#include "agent/executor/transcript.h"

#include <stdlib.h>
#include <string.h>

void lines_add(struct lines *lines, const char *sql, uint32_t position, struct arena *arena)
{
    ARENA_PUSH(arena, lines, items, ((struct line){sql, position}));
}

static void add_statements(struct lines *lines, Statement *const *statements, size_t count, uint32_t position,
                           struct arena *arena)
{
    for (uint32_t i = 0; i < count; i++)
        lines_add(lines, statements[i]->sql, position ? position + i : 0, arena);
}

static void add_settings(struct lines *lines, const struct phrases *phrases, struct settings settings,
                         struct arena *arena)
{
    for (size_t i = 0; i < settings.n_items; i++)
        lines_add(lines, setting_scoped_sql(phrases->flavor, settings.items[i], arena).set, 0, arena);
}

static void undo_settings(struct lines *lines, const struct phrases *phrases, struct settings settings,
                          struct arena *arena)
{
    for (size_t i = settings.n_items; i > 0 && !phrases->undoes_all; i--)
        lines_add(lines, setting_scoped_sql(phrases->flavor, settings.items[i - 1], arena).undo, 0, arena);
}

void transcript_opening(struct lines *lines, const struct phrases *phrases, const Comparison *comparison,
                        struct settings pins, struct arena *arena)
{
    for (const char *const *sql = comparison->writes ? phrases->open_for_writes : phrases->open_for_reads; *sql; sql++)
        lines_add(lines, *sql, 0, arena);
    add_settings(lines, phrases, pins, arena);
    if (comparison->writes || phrases->undoes_all)
        lines_add(lines, "SAVEPOINT side", 0, arena);
}

void transcript_closing(struct lines *lines, const struct phrases *phrases, struct settings pins, struct arena *arena)
{
    lines_add(lines, "ROLLBACK", 0, arena);
    undo_settings(lines, phrases, pins, arena);
}

void transcript_question(struct lines *lines, const struct phrases *phrases, const Side *side, struct settings settings,
                         uint32_t position, struct arena *arena)
{
    add_settings(lines, phrases, settings, arena);
    add_statements(lines, side->before, side->n_before, position, arena);
    add_statements(lines, &side->query, 1, position ? position + (uint32_t)side->n_before : 0, arena);
}

void transcript_cleanup(struct lines *lines, const struct phrases *phrases, const Comparison *comparison,
                        const Side *side, struct settings settings, uint32_t position, bool failed, struct arena *arena)
{
    const char *rewind = "ROLLBACK TO SAVEPOINT side";
    if (failed && phrases->error_aborts)
        lines_add(lines, rewind, 0, arena);
    add_statements(lines, side->after, side->n_after, position ? position + (uint32_t)side->n_before + 1 : 0, arena);
    if (comparison->writes || (phrases->undoes_all && (settings.n_items || side->n_before)))
        lines_add(lines, rewind, 0, arena);
    undo_settings(lines, phrases, settings, arena);
}

struct lines transcript_of(const ServerInfo *server, const Operation *operation, struct arena *arena)
{
    struct lines lines = {0};
    if (operation->statement)
        lines_add(&lines, operation->statement->sql, 0, arena);
    const Comparison *comparison = operation->comparison;
    if (!comparison)
        return lines;

    const struct phrases *phrases = phrases_of(server);
    transcript_opening(&lines, phrases, comparison, (struct settings){0}, arena);
    for (size_t i = 0; i < comparison->n_sides; i++) {
        const Side *side = comparison->sides[i];
        transcript_question(&lines, phrases, side, SETTINGS_OF(side, settings), 0, arena);
        transcript_cleanup(&lines, phrases, comparison, side, SETTINGS_OF(side, settings), 0, false, arena);
    }
    transcript_closing(&lines, phrases, (struct settings){0}, arena);
    return lines;
}

struct lines transcript_rollback(const struct phrases *phrases, const Operation *begin, struct arena *arena)
{
    struct lines lines = {0};
    if (!begin || !*begin->label || !phrases->abandon_formats) {
        lines_add(&lines, "ROLLBACK", 0, arena);
        return lines;
    }
    const char *id = db_quote_literal(arena, phrases->flavor, begin->label);
    for (const char *const *format = phrases->abandon_formats; *format; format++)
        lines_add(&lines, arena_printf(arena, *format, id), 0, arena);
    return lines;
}

bool sql_begins_with(const char *sql, const char *const *words)
{
    sql += strspn(sql, " (");
    for (; *words; words++) {
        size_t length = strlen(*words);
        if (g_ascii_strncasecmp(sql, *words, length) == 0 && !g_ascii_isalnum(sql[length]))
            return true;
    }
    return false;
}

void statement_add_features(const Statement *statement, Finding *finding, struct arena *arena)
{
    for (size_t i = 0; i < statement->n_parts; i++) {
        const char *feature = statement->parts[i]->feature;
        size_t place = 0;
        while (place < finding->n_features && strcmp(finding->features[place], feature) < 0)
            place++;
        if (!*feature || (place < finding->n_features && strcmp(finding->features[place], feature) == 0))
            continue;
        ARENA_PUSH(arena, finding, features, NULL);
        char **at = finding->features + place;
        memmove((void *)(at + 1), (void *)at, (finding->n_features - 1 - place) * sizeof *at);
        *at = arena_strdup(arena, feature);
    }
}
