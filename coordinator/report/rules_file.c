/* A rules file under which a sweep's failures are known: the sweep's own rules, and one for each failure they miss. */
#include <string.h>

#include "common/fields.h"
#include "common/rules.h"
#include "coordinator/report/formats.h"

static void write_quoted(const char *text, FILE *out)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    fputc('"', out);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c != ' ' && (!g_unichar_isgraph(c) || g_unichar_isspace(c)))
            fprintf(out, "\\U%08x", c);
        else
            fprintf(out, "%s%.*s", c == '"' || c == '\\' ? "\\" : "", (int)(g_utf8_next_char(at) - at), at);
    }
    fputc('"', out);
}

static void write_rule(const Rule *rule, FILE *out)
{
    const char *indent = "  - ";
    for (unsigned i = 0; i < rule__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &rule__descriptor.fields[i];
        size_t count = field_count(rule, field);
        bool list = field->label == PROTOBUF_C_LABEL_REPEATED;
        if (count == 0)
            continue;
        fprintf(out, "%s%s: %s", indent, field->name, list ? "[" : "");
        for (size_t j = 0; j < count; j++) {
            fputs(j ? ", " : "", out);
            if (field->type == PROTOBUF_C_TYPE_BOOL)
                fputs("true", out);
            else
                write_quoted(*(char **)field_value(rule, field, j), out);
        }
        fputs(list ? "]\n" : "\n", out);
        indent = "    ";
    }
}

/* Its signature would match only once a finding is reduced; what is left of it matches at once. */
static bool describe_cause(Rule *rule, const struct report *report, const struct failure *failure)
{
    const Finding *cause = failure_cause(report->store, failure->signature.id, report->arena);
    if (!cause || (finding_is_plain(cause) && cause->n_culprits == 0))
        return false;
    rule->kind = "wrong-result";
    rule->features = cause->features;
    rule->n_features = cause->n_features;
    for (size_t i = 0; i < cause->n_culprits; i++)
        ARENA_PUSH(report->arena, rule, settings, cause->culprits[i]->name);
    return true;
}

/* One rule for each flavor, with the versions that showed the failure. */
static void write_failure(const struct report *report, const struct failure *failure, FILE *out)
{
    static const char *const flavors[] = {"postgres", "mysql", "mariadb"};
    Rule rule = RULE__INIT;
    rule.title = (char *)failure->signature.title;
    if (!describe_cause(&rule, report, failure))
        rule.signature = (char *)failure->signature.text;
    fprintf(out, "\n  # %s, in %s%s\n", failure->signature.id, count_text(failure->n_trials, "trial", report->arena),
            failure->signature.coarse ? ". Not reduced: this rule hides every wrong result of its check." : "");
    for (size_t i = 0; i < G_N_ELEMENTS(flavors); i++) {
        rule.flavor = (char *)flavors[i];
        rule.n_versions = 0;
        for (size_t j = 0; j < failure->versions.n_items; j++)
            if (g_str_has_prefix(failure->versions.items[j], flavors[i]))
                ARENA_PUSH(report->arena, &rule, versions, strchr(failure->versions.items[j], ' ') + 1);
        if (rule.n_versions > 0)
            write_rule(&rule, out);
    }
}

void write_rules(const struct report *report, FILE *out)
{
    fprintf(out,
            "# Known failures, for --rules. Give each a ticket, and widen its versions, as in 16.0..16.3.\n"
            "format: %d\nrules:\n",
            RULES_FORMAT);
    for (size_t i = 0; report->rules && !*report->request->failure && i < report->rules->n_rules; i++)
        write_rule(report->rules->rules[i], out);
    for (size_t i = 0; i < report->n_failures; i++) {
        const struct failure *failure = &report->failures[i];
        if (failure->state != STATE_EXPECTED && (!failure->rule || *report->request->failure))
            write_failure(report, failure, out);
    }
}
