#include "cli/sql_split.h"

#include <string.h>

#include "common/yaml_message.h"

enum { MAX_DELIMITER = 32 };

struct splitter {
    const char *text, *at;
    Flavor flavor;
    char delimiter[MAX_DELIMITER + 1];
    GString *statement;
    bool creates, routine; /* the statement makes something whose body may hold semicolons */
    int depth;             /* open brackets and blocks */
    const char *opened;    /* the outermost of them */
    bool after_hash;       /* this line has a # that starts a comment in MySQL, and is an operator in PostgreSQL */
    const char *doubt;     /* the first such # that is not the JSON operator #> */
    struct error *err;
};

static bool refuse(const struct splitter *splitter, const char *where, const char *problem)
{
    size_t line = 1;
    for (const char *at = splitter->text; at < where; at++)
        line += *at == '\n';
    return error_set(splitter->err, "%zu: %s", line, problem);
}

static bool starts(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Also a no-break space, which SQL has when it is copied from a web page. */
static bool is_space(const char *at)
{
    return g_ascii_isspace(*at) || starts(at, "\u00a0");
}

static bool in_word(const char *at)
{
    return g_ascii_isalnum(*at) || *at == '_' || ((unsigned char)*at >= 0x80 && !is_space(at));
}

static bool is_word(const char *text, const char *word)
{
    return starts(text, word) && !in_word(text + strlen(word));
}

static bool follows_word(const struct splitter *splitter, const char *at)
{
    const char *before = g_utf8_find_prev_char(splitter->text, at);
    return before && in_word(before);
}

static bool starts_line(const struct splitter *splitter)
{
    const char *at = splitter->at;
    while (at > splitter->text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == splitter->text || at[-1] == '\n';
}

static void take(struct splitter *splitter, const char *end)
{
    g_string_append_len(splitter->statement, splitter->at, end - splitter->at);
    splitter->at = end;
}

static void skip(struct splitter *splitter, const char *end)
{
    GString *statement = splitter->statement;
    if (statement->len > 0 && !g_ascii_isspace(statement->str[statement->len - 1]))
        g_string_append_c(statement, ' ');
    splitter->at = end;
}

static bool take_quoted(struct splitter *splitter)
{
    const char *start = splitter->at, *end = start + 1;
    bool e_string =
        follows_word(splitter, start) && g_ascii_tolower(start[-1]) == 'e' && !follows_word(splitter, start - 1);
    bool escapes = *start != '`' && (splitter->flavor == FLAVOR__MYSQL || e_string);
    while (*end && (*end != *start || end[1] == *start))
        end += *end == *start || (escapes && *end == '\\' && end[1]) ? 2 : 1;
    if (!*end)
        return refuse(splitter, start,
                      splitter->flavor == FLAVOR__ANY_FLAVOR && strstr(splitter->text, "\\'")
                          ? "a quote is never closed; for \\' in strings, give the action \"flavor: mysql\""
                          : "a quote is never closed");
    take(splitter, end + 1);
    return true;
}

static bool take_dollar(struct splitter *splitter)
{
    const char *start = splitter->at, *end = start + 1;
    while (in_word(end))
        end++;
    if (*end != '$' || g_ascii_isdigit(start[1]) || splitter->flavor == FLAVOR__MYSQL ||
        follows_word(splitter, start)) {
        take(splitter, start + 1);
        return true;
    }
    g_autofree char *tag = g_strndup(start, (size_t)(end + 1 - start));
    const char *closing = strstr(end + 1, tag);
    if (!closing)
        return refuse(splitter, start, "a dollar quote is never closed");
    take(splitter, closing + strlen(tag));
    return true;
}

/* Hints and versioned comments stay. */
static bool pass_comment(struct splitter *splitter)
{
    const char *start = splitter->at, *end = start + 2;
    for (size_t depth = 1; depth > 0;) {
        if (!*end)
            return refuse(splitter, start, "a comment is never closed");
        bool opens = splitter->flavor != FLAVOR__MYSQL && starts(end, "/*"), closes = starts(end, "*/");
        depth = depth + opens - closes;
        end += opens || closes ? 2 : 1;
    }
    (start[2] == '+' || start[2] == '!' || starts(start + 2, "M!") ? take : skip)(splitter, end);
    return true;
}

static void nest(struct splitter *splitter, int change)
{
    if (splitter->depth == 0)
        splitter->opened = splitter->at;
    splitter->depth = MAX(splitter->depth + change, 0);
}

static bool is_any_word(const char *text, const char *const *words)
{
    while (*words && !is_word(text, *words))
        words++;
    return *words != NULL;
}

static void take_word(struct splitter *splitter)
{
    static const char *const routines[] = {"function", "procedure", "trigger", "event", NULL};
    static const char *const other_objects[] = {"table", "view", "index", "type", NULL};
    static const char *const uncounted[] = {"if", "loop", "while", "repeat", "for", NULL};
    const char *word = splitter->at, *end = word;
    while (in_word(end))
        end++;
    if (splitter->statement->len == 0)
        splitter->creates = is_word(word, "create");
    splitter->creates &= !is_any_word(word, other_objects);
    splitter->routine |= splitter->creates && is_any_word(word, routines);
    if (splitter->routine && (is_word(word, "begin") || is_word(word, "case")))
        nest(splitter, 1);
    if (splitter->routine && is_word(word, "end")) {
        const char *next = end + strspn(end, " \t");
        nest(splitter, is_any_word(next, uncounted) ? 0 : -1);
        end = is_word(next, "case") ? next + strlen("case") : end;
    }
    take(splitter, end);
}

static bool set_delimiter(struct splitter *splitter)
{
    const char *word = splitter->at + strlen("delimiter");
    word += strspn(word, " \t");
    size_t length = strcspn(word, " \t\r\n");
    if (length == 0 || length > MAX_DELIMITER)
        return refuse(splitter, word, "DELIMITER needs a short word after it");
    g_strlcpy(splitter->delimiter, word, length + 1);
    splitter->at = word + length;
    return true;
}

static bool is_line_comment(const struct splitter *splitter)
{
    const char *at = splitter->at;
    if (splitter->flavor == FLAVOR__MYSQL)
        return *at == '#' || (starts(at, "--") && (!at[2] || is_space(at + 2)));
    return starts(at, "--") || (*at == '#' && splitter->flavor == FLAVOR__ANY_FLAVOR &&
                                (splitter->statement->len == 0 || (starts_line(splitter) && at[1] == ' ')));
}

/* The line's end stays, so that each server reads the # in its own way. */
static void pass_space(struct splitter *splitter)
{
    bool ends_line = *splitter->at == '\n';
    if (ends_line && splitter->after_hash && splitter->statement->len > 0)
        take(splitter, splitter->at + 1);
    else
        skip(splitter, g_utf8_next_char(splitter->at));
    if (ends_line) {
        splitter->after_hash = false;
        splitter->doubt = NULL;
    }
}

static void take_symbol(struct splitter *splitter)
{
    const char *at = splitter->at;
    if (*at == '#' && splitter->flavor == FLAVOR__ANY_FLAVOR) {
        splitter->after_hash = true;
        if (!splitter->doubt && at[1] != '>')
            splitter->doubt = at;
    }
    nest(splitter, (*at == '(') - (*at == ')'));
    take(splitter, at + 1);
}

static bool refuse_hash(const struct splitter *splitter)
{
    return refuse(splitter, splitter->doubt,
                  "# starts a comment in MySQL but not in PostgreSQL, and they would split this differently; "
                  "use -- for a comment, or give the statement its own item or a flavor");
}

static bool pass_token(struct splitter *splitter)
{
    const char *at = splitter->at;
    if (*at == '\'' || *at == '"' || *at == '`')
        return take_quoted(splitter);
    if (*at == '$')
        return take_dollar(splitter);
    if (starts(at, "/*"))
        return pass_comment(splitter);
    if (splitter->statement->len == 0 && is_word(at, "delimiter"))
        return set_delimiter(splitter);
    if (*at == '\\' && starts_line(splitter))
        return refuse(splitter, at, "a client's backslash command is not SQL; take it out");
    if (is_line_comment(splitter)) {
        skip(splitter, at + strcspn(at, "\r\n"));
    } else if (is_space(at)) {
        pass_space(splitter);
    } else if (in_word(at)) {
        take_word(splitter);
    } else {
        take_symbol(splitter);
    }
    return true;
}

static void end_statement(struct splitter *splitter, struct sql_statements *statements, struct arena *arena)
{
    if (splitter->statement->len > 0)
        ARENA_PUSH(arena, statements, items, g_strchomp(arena_strdup(arena, splitter->statement->str)));
    g_string_truncate(splitter->statement, 0);
    splitter->creates = splitter->routine = false;
    splitter->depth = 0;
}

bool sql_split(const char *text, Flavor flavor, struct sql_statements *statements, struct arena *arena,
               struct error *err)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    struct splitter splitter = {
        .text = text, .at = text, .flavor = flavor, .delimiter = ";", .statement = statement, .err = err};
    while (*splitter.at) {
        const char *from = splitter.at;
        if (starts(splitter.at, splitter.delimiter) && (splitter.depth == 0 || *splitter.delimiter != ';')) {
            splitter.at += strlen(splitter.delimiter);
            if (splitter.doubt && splitter.at[strspn(splitter.at, " \t\r\n")])
                return refuse_hash(&splitter);
            end_statement(&splitter, statements, arena);
        } else if (!pass_token(&splitter)) {
            return splitter.doubt && refuse_hash(&splitter);
        } else if (splitter.doubt && memchr(from, '\n', (size_t)(splitter.at - from))) {
            return refuse_hash(&splitter);
        }
    }
    if (splitter.depth > 0)
        return refuse(&splitter, splitter.opened, "a bracket or a BEGIN is never closed");
    end_statement(&splitter, statements, arena);
    return true;
}

bool sql_split_file(const char *path, Flavor flavor, struct sql_statements *statements, struct arena *arena,
                    struct error *err)
{
    g_autoptr(GString) bytes = typed_file_read(path, err);
    if (!bytes)
        return false;
    bool utf16 = starts(bytes->str, "\xff\xfe") || starts(bytes->str, "\xfe\xff");
    size_t length = 0;
    g_autofree char *text =
        g_convert(bytes->str, (gssize)bytes->len, "UTF-8", utf16 ? "UTF-16" : "UTF-8", NULL, &length, NULL);
    if (!text || strlen(text) != length)
        return error_set(err, "%s: save the file as UTF-8 text", path);
    g_auto(GStrv) lines = g_strsplit(starts(text, "\xef\xbb\xbf") ? text + 3 : text, "\r\n", -1);
    g_autofree char *unix_text = g_strjoinv("\n", lines);
    if (sql_split(unix_text, flavor, statements, arena, err))
        return true;
    return error_set(err, "%s:%s", path, err->message);
}
