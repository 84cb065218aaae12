#include "agent/check/errors.h"

#include <string.h>

#include "agent/executor/transcript.h"
#include "agent/trial/recorder.h"

static bool code_matches(const char *pattern, const char *code)
{
    size_t length = strcspn(pattern, "*");
    return pattern[length] ? strncmp(pattern, code, length) == 0 : strcmp(pattern, code) == 0;
}

static bool rule_matches(const struct error_rule *rule, const struct db_result *result, const char *sql)
{
    static const char *const queries[] = {"SELECT", NULL};
    return code_matches(rule->code, result->code) &&
           (!rule->function || strcmp(rule->function, result->function) == 0) &&
           (!rule->cause || strstr(result->message, rule->cause)) && (!rule->in_query || sql_begins_with(sql, queries));
}

const struct error_rule *error_rule_for(Flavor flavor, const struct db_result *result, const char *sql)
{
    static const struct error_rule unlisted = {.code = "*", ERROR_ORDINARY, "not known to be a fault of the server"};
    for (const struct error_rule *rule = flavor == FLAVOR__MYSQL ? mysql_error_rules : postgres_error_rules; rule->code;
         rule++)
        if (rule_matches(rule, result, sql))
            return rule;
    return &unlisted;
}

bool error_allowed(const Operation *operation, const struct error_rule *rule, const char *code)
{
    for (size_t i = 0; i < operation->n_allowed_errors; i++) {
        const char *allowed = operation->allowed_errors[i];
        if (g_ascii_strcasecmp(allowed, code) == 0 || (strcmp(allowed, "*") == 0 && rule->class < ERROR_INTERNAL))
            return true;
    }
    return false;
}

Finding *error_finding(const struct error_rule *rule, const struct db_result *result, const Statement *statement,
                       const char *node, struct arena *arena)
{
    /* An invalid statement can get an unexpected error too, so the reducer must know which ones these are. */
    const char *check = rule->class < ERROR_INTERNAL ? "unexpected-error" : "errors";
    FindingKind kind = rule->class == ERROR_CORRUPTION ? FINDING_KIND__CORRUPTION : FINDING_KIND__INTERNAL_ERROR;
    Finding *finding = finding_new(arena, kind, check, node, "%s", result->message);
    finding->code = arena_strdup(arena, result->code);
    if (*result->function)
        ARENA_PUSH(arena, finding, frames, arena_strdup(arena, result->function));
    finding_add(arena, finding, "statement", statement->sql);
    finding_add(arena, finding, "actual", arena_printf(arena, "ERROR %s: %s", result->code, result->message));
    if (*result->detail)
        finding_add(arena, finding, "detail", result->detail);
    finding_add(arena, finding, "reason", rule->reason);
    statement_add_features(statement, finding, arena);
    return finding;
}
