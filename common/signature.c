#include "common/signature.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "common/words.h"

enum { TOP_FRAMES = 3, MESSAGE_LIMIT = 1000, PHRASE_LIMIT = 160, TITLE_LIMIT = 120, NAME_LIMIT = 64 };

enum pattern {
    QUOTED,
    VARYING,
    REPEATS,
    LIST_END,
    DUMP,
    ASSERTION,
    PANIC,
    TOOL_REPORT,
    DECORATION,
    DYING,
    LIBRARY,
    WALKER,
    N_PATTERNS
};

static const char *const patterns[N_PATTERNS] = {
    [QUOTED] = "(?<!\\w)([\"'`]).*?(\\1(?!\\w)|$)",
    /* Paths, log positions, kinds of row events, and words with a digit but for an error's number. */
    [VARYING] = ("(?<![\\w/])\\.{0,2}/[^\\s,;:)]+|\\b[A-F]+/[A-F]+\\b|\\w+_rows\\w*(?= event)"
                 "|(?<![\\w$#./-])(?<!error |errno: )[\\w$#./-]*\\d([\\w$#./-]*\\w)?"),
    [REPEATS] = "_([\\s,.:]*_)+(?!\\w)",
    [LIST_END] = "(?<=\\w) _(?=\\))", /* a list of numbers may also be empty */
    [DUMP] = ": \\{.*",               /* of a record or a node tree */
    /* PostgreSQL's, the C library's, and InnoDB's in MariaDB and in MySQL. */
    [ASSERTION] = ("(?|TRAP: (?:failed )?\\w+\\(\"(.*?)\"\\)?, File|Assertion [`'](.*)' failed|Failing assertion: (.+)"
                   "|Assertion failure: [\\w.]+:\\d+:(\\S.*?)(?: thread \\d+)?$"
                   "|Assertion failure:? (?:in (?:thread \\w+ in )?file )?(?:\\S*/)?([\\w.]+))"),
    [PANIC] = "(?:PANIC:|\\[FATAL\\](?: InnoDB:)?)\\s*(.+)",
    [TOOL_REPORT] = "(?|(\\w+Sanitizer: [A-Za-z-]+)|(runtime error: [a-z -]*[a-z]))",
    /* Template and call arguments, offsets, and the compiler's clones of a function. */
    [DECORATION] = "\\(anonymous namespace\\)::|(<(?:[^<>]++|(?1))*>)|\\[abi:\\w+\\]|(?:\\(|[.+@]| \\[).*",
    /* Frames above the fault: signal handlers, and all that reports an error and aborts. */
    [DYING] =
        ("^(_*(GI_)?_*(abort|raise|kill|gsignal|pthread_kill\\w*|assert_\\w+|restore_rt|libc_message\\w*|"
         "stack_chk_fail|fortify_fail|chk_fail|kernel_rt_sigreturn)|malloc_printerr|ExceptionalCondition|errfinish|"
         "elog_finish|pg_re_throw|my_(print_stacktrace|write_core|abort|server_abort)|(handle|print)_fatal_signal|"
         "ut_dbg_assertion_failed|ib::(fatal|logger)\\w*::.*|_*(asan|ubsan|tsan|msan|sanitizer)(_|::).*|"
         "std::terminate|__cxa_(re)?throw)$"),
    /* Frames that faulted on what their caller gave them. */
    [LIBRARY] = ("^(__\\w+|std::.*|_int_\\w+|(mem|str)(cpy|ncpy|move|set|cmp|ncmp|len|nlen|chr|coll)|c?free|[mc]alloc|"
                 "realloc|operator (new|delete).*)$"),
    /* Frames that go through a plan or an expression. What called them tells only of that tree's shape. */
    [WALKER] =
        ("^((Multi)?Exec(InitNode|ProcNode\\w*|EndNode|ReScan|InterpExpr|InitExprRec)|create_plan_recurse|"
         "(expression|query|planstate)_tree_(walker|mutator)\\w*|\\w+Iterator::(Do)?(Init|Read)|Item\\w*::walk)$"),
};

static const GRegex *regex(enum pattern which)
{
    static GRegex *compiled[N_PATTERNS];
    if (g_once_init_enter(&compiled[which]))
        g_once_init_leave(&compiled[which], g_regex_new(patterns[which], 0, 0, NULL));
    return compiled[which];
}

/* Valid UTF-8 on one line, of at most `limit` characters. */
static char *clean(const char *text, size_t limit, struct arena *arena)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, limit * 4));
    char *line = arena_alloc(arena, strlen(valid) + 1), *end = line;
    for (const char *at = valid; *at && limit > 0; at = g_utf8_next_char(at), limit--) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_isgraph(c) && !g_unichar_isspace(c))
            end += g_unichar_to_utf8(c, end);
        else if (end > line && end[-1] != ' ')
            *end++ = ' ';
    }
    return g_strchomp(line);
}

static const char *replace(enum pattern which, const char *text, const char *with, struct arena *arena)
{
    g_autofree char *replaced = g_regex_replace_literal(regex(which), text, -1, 0, with, 0, NULL);
    return replaced ? arena_strdup(arena, replaced) : text;
}

static const char *capture(enum pattern which, const char *text, struct arena *arena)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex(which), text, 0, &match))
        return NULL;
    g_autofree char *group = g_match_info_fetch(match, 1);
    return clean(group, which == PANIC ? MESSAGE_LIMIT : PHRASE_LIMIT, arena); /* a panic is cut once it is masked */
}

const char *signature_mask(const char *message, struct arena *arena)
{
    const char *text = replace(DUMP, clean(message, MESSAGE_LIMIT, arena), "", arena);
    for (enum pattern which = QUOTED; which <= REPEATS; which++)
        text = replace(which, text, "_", arena);
    return clean(replace(LIST_END, text, "", arena), PHRASE_LIMIT, arena);
}

/* The words that are not empty, with `separator` between them. */
static const char *join(const char *separator, const char *const *words, size_t n_words, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < n_words; i++)
        if (*words[i])
            g_string_append_printf(text, "%s%s", text->len ? separator : "", words[i]);
    return arena_strdup(arena, text->str);
}

#define JOIN(arena, separator, ...)                                                                                    \
    join(separator, (const char *[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})), arena)

static const char *labelled(const char *label, const char *text, struct arena *arena)
{
    return *text ? arena_printf(arena, "%s %s", label, text) : "";
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *sorted_set(const char **names, size_t count, struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        names[i] = clean(names[i], NAME_LIMIT, arena);
    qsort((void *)names, count, sizeof *names, by_text);
    for (size_t i = 0; i + 1 < count; i++)
        if (strcmp(names[i], names[i + 1]) == 0)
            names[i] = "";
    return join(", ", names, count, arena);
}

static const char *culprit_names(const Finding *finding, struct arena *arena)
{
    const char **names = ARENA_ARRAY(arena, const char *, finding->n_culprits);
    for (size_t i = 0; i < finding->n_culprits; i++)
        names[i] = finding->culprits[i]->name;
    return sorted_set(names, finding->n_culprits, arena);
}

static const char *feature_names(const Finding *finding, struct arena *arena)
{
    const char **names = ARENA_ARRAY(arena, const char *, finding->n_features);
    for (size_t i = 0; i < finding->n_features; i++)
        names[i] = finding->features[i];
    return sorted_set(names, finding->n_features, arena);
}

/* "" for a frame that has no name. */
static const char *function_of(const char *frame, struct arena *arena)
{
    const char *name = clean(replace(DECORATION, clean(frame, MESSAGE_LIMIT, arena), "", arena), PHRASE_LIMIT, arena);
    return g_ascii_isalpha(*name) || *name == '_' ? name : "";
}

struct stack_top {
    const char *names[TOP_FRAMES];
    size_t count;
    bool exact; /* the innermost of them is where the fault was */
};

static struct stack_top stack_top(const Finding *finding, struct arena *arena)
{
    enum { SEARCHED = 32 };
    const char *names[SEARCHED];
    size_t depth = MIN(finding->n_frames, SEARCHED), first = 0;
    for (size_t i = 0; i < depth; i++) {
        names[i] = function_of(finding->frames[i], arena);
        if (g_regex_match(regex(DYING), names[i], 0, NULL))
            first = i + 1;
    }
    struct stack_top top = {.names = {""}, .exact = true};
    for (size_t i = first; i < depth && top.count < TOP_FRAMES; i++) {
        bool recursion = top.count > 0 && strcmp(names[i], top.names[top.count - 1]) == 0;
        /* The frame that follows a signal handler is the C library's, which may have no name. */
        if (!*names[i] && top.count == 0 && (first == 0 || i > first))
            top.exact = false;
        if (*names[i] && !recursion && !g_regex_match(regex(LIBRARY), names[i], 0, NULL))
            top.names[top.count++] = names[i];
        if (top.count > 1 && g_regex_match(regex(WALKER), names[i], 0, NULL))
            break;
    }
    return top;
}

/* The server's own reason for dying, or NULL. */
static const char *stated_cause(const char *raw_message, struct arena *arena)
{
    const char *message = clean(raw_message, MESSAGE_LIMIT, arena), *found;
    if ((found = capture(ASSERTION, message, arena)))
        return arena_printf(arena, "Assertion (%s)", found);
    if ((found = capture(PANIC, message, arena)))
        return arena_printf(arena, "Panic (%s)", signature_mask(found, arena));
    return capture(TOOL_REPORT, message, arena);
}

/* InnoDB's redo records are changes to a page's bytes. One that does not fit its page brings the server down at
 * whatever the bytes lead to, so the place says nothing about the cause. */
static bool applies_page_redo(const Finding *finding)
{
    for (size_t i = 0; i < finding->n_frames; i++)
        if (g_str_has_prefix(finding->frames[i], "recv_parse_or_apply_log_rec_body"))
            return true;
    return false;
}

static struct signature sign_crash(const Finding *finding, const char *stated, struct arena *arena)
{
    if (finding->kind == FINDING_KIND__CRASH && applies_page_redo(finding))
        return (struct signature){
            .text = "while applying redo to a page", .title = "Crash while applying redo to a page", .weak = true};
    struct stack_top top = stack_top(finding, arena);
    /* A panic's words and function name the check that failed, and its callers only tell who came by. */
    if (stated && g_str_has_prefix(stated, "Panic"))
        top.count = MIN(top.count, 1);
    const char *cause = stated ? stated : clean(finding->code, NAME_LIMIT, arena);
    if (!*cause)
        cause = signature_mask(finding->message, arena);
    return (struct signature){
        .text = JOIN(arena, " ", cause, labelled("in", join(" < ", top.names, top.count, arena), arena)),
        .title = JOIN(arena, " ", cause, labelled("in", top.names[0], arena)),
        .weak = !stated && (top.count == 0 || !top.exact),
    };
}

static struct signature sign_error(const Finding *finding, struct arena *arena)
{
    const char *code = clean(finding->code, NAME_LIMIT, arena), *message = signature_mask(finding->message, arena);
    const char *source = labelled("in", finding->n_frames ? function_of(finding->frames[0], arena) : "", arena);
    const char *text = JOIN(arena, ": ", JOIN(arena, " ", code, source), message);
    return (struct signature){.text = text, .title = text};
}

static struct signature sign_wrong_result(const Finding *finding, struct arena *arena)
{
    const char *check = clean(finding->check, NAME_LIMIT, arena);
    if (!finding_is_cause(finding))
        return (struct signature){
            .text = check, .title = arena_printf(arena, "Wrong result (%s check), not reduced", check), .coarse = true};
    const char *cause = JOIN(arena, " ", labelled("with", feature_names(finding, arena), arena),
                             labelled("under", culprit_names(finding, arena), arena));
    return (struct signature){
        .text = JOIN(arena, " ", check, "reduced", cause),
        .title = JOIN(arena, " ", "Wrong result", cause, arena_printf(arena, "(%s check)", check)),
    };
}

static struct signature sign_other(const Finding *finding, struct arena *arena)
{
    const char *check = clean(finding->check, NAME_LIMIT, arena), *code = clean(finding->code, NAME_LIMIT, arena);
    const char *names = finding->kind == FINDING_KIND__VARIABLE ? culprit_names(finding, arena) : "";
    const char *detail = JOIN(arena, ": ", JOIN(arena, " ", code, g_str_equal(names, code) ? "" : names),
                              signature_mask(finding->message, arena));
    return (struct signature){.text = JOIN(arena, ": ", check, detail), .title = *detail ? detail : check};
}

static struct signature sign(const Finding *finding, struct arena *arena)
{
    if (finding->kind == FINDING_KIND__WRONG_RESULT)
        return sign_wrong_result(finding, arena);
    if (finding->kind == FINDING_KIND__INTERNAL_ERROR)
        return sign_error(finding, arena);
    if (finding->kind == FINDING_KIND__CRASH)
        return sign_crash(finding, stated_cause(finding->message, arena), arena);
    /* A sanitizer's or valgrind's report has a stack, though the server lives on. */
    if (finding->kind == FINDING_KIND__SERVER_LOG && finding->n_frames > 1) {
        const char *stated = stated_cause(finding->message, arena);
        return sign_crash(finding, stated ? stated : signature_mask(finding->message, arena), arena);
    }
    return sign_other(finding, arena);
}

static struct signature finish(struct signature signature, struct arena *arena)
{
    snprintf(signature.id, sizeof signature.id, "%08x", XXH32(signature.text, strlen(signature.text), 0));
    signature.title = clean(*signature.title ? signature.title : signature.text, TITLE_LIMIT, arena);
    return signature;
}

struct signature signature_of(const Finding *finding, struct arena *arena)
{
    struct signature signature = sign(finding, arena);
    signature.text = JOIN(arena, " ", ENUM_WORD(finding_kind, finding->kind), signature.text);
    return finish(signature, arena);
}

struct signature signature_split(const struct signature *whole, const char *pattern, struct arena *arena)
{
    struct signature part = *whole;
    pattern = clean(pattern, PHRASE_LIMIT, arena);
    part.text = arena_printf(arena, "%s matching /%s/", whole->text, pattern);
    part.title = arena_printf(arena, "%s matching /%s/", whole->title, pattern);
    return finish(part, arena);
}

/* A stack is cut short when two processes write one core file, and is missing where a host keeps no cores. */
static bool has_fewer_frames(const char *text, const char *fuller)
{
    const char *rest = g_str_has_prefix(fuller, text) ? fuller + strlen(text) : "";
    return g_str_has_prefix(rest, " < ") || g_str_has_prefix(rest, " in ");
}

bool signature_same_failure(const Finding *wanted, const Finding *seen)
{
    g_autoptr(Arena) arena = arena_new();
    Finding a = *wanted, b = *seen;
    a.reduced = b.reduced = a.narrowed = b.narrowed = false;
    a.n_culprits = b.n_culprits = 0;
    const char *first = signature_of(&a, arena).text, *second = signature_of(&b, arena).text;
    return strcmp(first, second) == 0 ||
           (a.kind == FINDING_KIND__CRASH && (has_fewer_frames(first, second) || has_fewer_frames(second, first)));
}

bool finding_is_cause(const Finding *finding)
{
    return finding->kind == FINDING_KIND__WRONG_RESULT && (finding->reduced || finding->narrowed);
}

bool finding_has_only(const Finding *finding, const char *const *features)
{
    for (size_t i = 0; i < finding->n_features; i++)
        if (!g_strv_contains(features, finding->features[i]))
            return false;
    return true;
}

bool finding_is_plain(const Finding *finding)
{
    static const char *const plain[] = {"derived_tables", "views",       "cte",   "aggregates", "distinct",
                                        "conditionals",   "truth_tests", "limit", NULL};
    return finding->kind == FINDING_KIND__WRONG_RESULT && finding_has_only(finding, plain);
}

bool finding_has_feature(const Finding *finding, const char *feature)
{
    for (size_t i = 0; i < finding->n_features; i++)
        if (words_equal(finding->features[i], feature))
            return true;
    /* Narrowing cannot put a table in the place of one of these, so any may stand where a subquery would do. */
    static const char *const sources[] = {"views", "cte", "values_lists", "set_functions", NULL};
    for (size_t i = 0; i < finding->n_features; i++)
        if (words_equal(feature, "derived_tables") && g_strv_contains(sources, finding->features[i]))
            return true;
    return false;
}

bool finding_has_culprit(const Finding *finding, const char *name)
{
    for (size_t i = 0; i < finding->n_culprits; i++)
        if (words_equal(finding->culprits[i]->name, name))
            return true;
    return false;
}
