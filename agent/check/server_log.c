#include "agent/check/server_log.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "agent/check/stack.h"
#include "common/signature.h"
#include "common/suggest.h"

enum {
    LINE_LIMIT = 16 * 1024, /* of a longer line, the rest is kept but not read */
    TAIL_BYTES = 6 * 1024,
    REPORT_BYTES = 8 * 1024,
    REPORT_DELAY_US = 100 * 1000,
    PENDING_LIMIT = 64,
};

/* Sanitizers and valgrind write these, whatever the flavor. */
static const struct log_rule tool_rules[] = {
    {LOG_HOST, "^==\\d+==ERROR: (?<message>\\w+Sanitizer.*(out of memory|failed to allocate).*)"},
    {LOG_FAULT, "^==\\d+==ERROR: (?<message>LeakSanitizer: .*)"},
    {LOG_DOOM, "^==\\d+== ?(ERROR|WARNING): (?<message>\\w+Sanitizer: .*)"},
    {LOG_FAULT, "^WARNING: (?<message>ThreadSanitizer: .*)"},
    {LOG_FAULT, "^\\S+:\\d+:\\d+: (?<message>runtime error: .*)"},
    {LOG_FAULT, "^==[\\d:. ]+== (?<message>(Invalid (read|write|free)|Conditional jump|Use of uninitialised|Syscall "
                "param|Mismatched free|Source and destination overlap|(Uninitialised|Unaddressable) byte|Jump to the "
                "invalid|[\\d,]+ .*bytes in .* definitely lost).*)"},
    {LOG_DOOM, "^(?<message>\\S.*: \\S+:\\d+: .*Assertion [`'].*' failed\\.)$"},
    {0, NULL},
};

struct rule {
    enum log_sign sign;
    GRegex *regex;
};

struct fault {
    char *message;
    uint64_t offset;
    bool damage;
};

struct server_log {
    struct server_log_setup setup;
    int file;
    _Atomic uint64_t size; /* to the end of the last whole line */
    uint64_t written;
    GString *line;
    GArray *rules;
    GPtrArray *failing;
    GPtrArray *ignored;
    GArray *faults;
    int64_t due;
};

GRegex *log_pattern_compile(const char *pattern, struct error *err)
{
    g_autoptr(GError) cause = NULL;
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE, 0, &cause);
    if (!regex)
        error_about(err, pattern, "%s", cause->message);
    return regex;
}

char *text_capture(const char *text, const char *pattern, struct arena *arena)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *group = g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return group ? arena_strdup(arena, group) : NULL;
}

static bool add_rules(struct server_log *log, const struct log_rule *rules, struct error *err)
{
    for (; rules->pattern; rules++) {
        struct rule rule = {rules->sign, log_pattern_compile(rules->pattern, err)};
        if (!rule.regex)
            return false;
        g_array_append_val(log->rules, rule);
    }
    return true;
}

static bool add_patterns(GPtrArray *list, char *const *patterns, size_t n_patterns, struct error *err)
{
    for (size_t i = 0; i < n_patterns; i++) {
        GRegex *regex = log_pattern_compile(patterns[i], err);
        if (!regex)
            return false;
        g_ptr_array_add(list, regex);
    }
    return true;
}

struct server_log *server_log_open(const struct server_log_setup *setup, struct error *err)
{
    struct server_log *log = g_new0(struct server_log, 1);
    log->setup = *setup;
    log->line = g_string_new(NULL);
    log->rules = g_array_new(false, false, sizeof(struct rule));
    log->faults = g_array_new(false, false, sizeof(struct fault));
    log->failing = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    log->ignored = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    log->file = open(setup->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    const LogPatterns *own = setup->patterns;
    if ((log->file >= 0 || error_errno(err, "cannot write %s", setup->path)) && add_rules(log, setup->rules, err) &&
        add_rules(log, tool_rules, err) &&
        (!own || (add_patterns(log->failing, own->fail, own->n_fail, err) &&
                  add_patterns(log->ignored, own->ignore, own->n_ignore, err))))
        return log;
    server_log_close(log);
    return NULL;
}

void server_log_close(struct server_log *log)
{
    for (guint i = 0; i < log->rules->len; i++)
        g_regex_unref(g_array_index(log->rules, struct rule, i).regex);
    g_array_unref(log->rules);
    g_array_unref(log->faults);
    g_ptr_array_unref(log->failing);
    g_ptr_array_unref(log->ignored);
    g_string_free(log->line, true);
    if (log->file >= 0)
        close(log->file);
    g_free(log);
}

/* The line from where the first of `patterns` matches it, which leaves out its time; or NULL. */
static const char *find_any(const GPtrArray *patterns, const char *line)
{
    for (guint i = 0; i < patterns->len; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        int start = 0;
        if (g_regex_match(patterns->pdata[i], line, 0, &match) && g_match_info_fetch_pos(match, 0, &start, NULL))
            return line + start;
    }
    return NULL;
}

static void add_fault(struct server_log *log, const char *message, bool damage)
{
    if (log->faults->len >= PENDING_LIMIT || find_any(log->ignored, log->line->str))
        return;
    struct fault fault = {g_strdup(message), log->size, damage};
    g_array_append_val(log->faults, fault);
    if (!log->due)
        log->due = g_get_monotonic_time() + REPORT_DELAY_US;
}

static int named_number(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static void act_on(struct server_log *log, enum log_sign sign, const GMatchInfo *match)
{
    g_autofree char *message = g_match_info_fetch_named(match, "message");
    const struct log_line line = {sign, message ? message : log->line->str, named_number(match, "pid"),
                                  named_number(match, "signal"), log->size};
    if (sign == LOG_FAULT || sign == LOG_DAMAGE)
        add_fault(log, line.message, sign == LOG_DAMAGE);
    else if (sign == LOG_HOST)
        recorder_error(log->setup.recorder, "the host has run out of room for %s: %s", log->setup.node, line.message);
    else
        log->setup.heard(&line, log->setup.data);
}

static void read_line(struct server_log *log)
{
    guint faults = log->faults->len;
    for (guint i = 0; i < log->rules->len; i++) {
        const struct rule *rule = &g_array_index(log->rules, struct rule, i);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(rule->regex, log->line->str, 0, &match)) {
            act_on(log, rule->sign, match);
            break;
        }
    }
    const char *failing = faults == log->faults->len ? find_any(log->failing, log->line->str) : NULL;
    if (failing)
        add_fault(log, failing, false);
}

void server_log_feed(struct server_log *log, const char *bytes, size_t length)
{
    if (pwrite(log->file, bytes, length, (off_t)log->written) != (ssize_t)length)
        recorder_error(log->setup.recorder, "cannot write the log of %s: the disk is full", log->setup.node);
    for (const char *end = bytes + length; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        size_t part = (size_t)((newline ? newline : end) - bytes);
        g_string_append_len(log->line, bytes, (gssize)MIN(part, LINE_LIMIT - log->line->len));
        part += newline ? 1 : 0;
        bytes += part;
        log->written += part;
        if (newline) {
            read_line(log);
            g_string_truncate(log->line, 0);
            log->size = log->written;
        }
    }
}

int64_t server_log_due(const struct server_log *log)
{
    return log->due;
}

void server_log_report(struct server_log *log)
{
    for (guint i = 0; i < log->faults->len; i++) {
        struct fault *fault = &g_array_index(log->faults, struct fault, i);
        g_autoptr(Arena) arena = arena_new();
        Finding *finding = finding_new(arena, FINDING_KIND__SERVER_LOG, "log", log->setup.node, "%s", fault->message);
        finding->code = fault->damage ? CODE_DAMAGE : "";
        const char *report = server_log_read(log, fault->offset, REPORT_BYTES, arena);
        finding_add(arena, finding, "log", report);
        stack_from_report(report, finding, arena);
        recorder_finding(log->setup.recorder, finding);
        g_free(fault->message);
    }
    g_array_set_size(log->faults, 0);
    log->due = 0;
}

uint64_t server_log_size(const struct server_log *log)
{
    return log->size;
}

char *server_log_read(const struct server_log *log, uint64_t from, size_t limit, struct arena *arena)
{
    uint64_t size = log->size;
    size_t wanted = (size_t)MIN(limit, size - MIN(from, size));
    char *text = arena_alloc(arena, wanted + 1);
    ssize_t length = pread(log->file, text, wanted, (off_t)from);
    for (ssize_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = ' ';
    char *last = strrchr(text, '\n');
    if (last)
        last[1] = '\0';
    return text;
}

char *server_log_tail(const struct server_log *log, struct arena *arena)
{
    uint64_t size = log->size;
    char *text = server_log_read(log, size - MIN(size, TAIL_BYTES), TAIL_BYTES, arena);
    char *first = size > TAIL_BYTES ? strchr(text, '\n') : NULL;
    return first && first[1] ? first + 1 : text;
}
