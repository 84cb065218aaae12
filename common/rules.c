#include "common/rules.h"

#include <string.h>

#include "common/message.h"
#include "common/suggest.h"
#include "common/words.h"

struct rule_set {
    const Rules *rules;
    GPtrArray *patterns; /* for each rule, a GRegex or NULL */
};

/* As people write it: 16.2 or 8.0.29. */
struct version {
    unsigned parts[3];
    size_t n_parts;
};

struct version_range {
    struct version low, high;
};

static bool parse_version(const char *text, size_t length, struct version *version)
{
    g_autofree char *word = g_strstrip(g_strndup(text, length));
    if (g_str_has_suffix(word, ".x") || g_str_has_suffix(word, ".*"))
        word[strlen(word) - 2] = '\0';
    g_auto(GStrv) parts = g_strsplit(word, ".", G_N_ELEMENTS(version->parts));
    for (version->n_parts = 0; parts[version->n_parts]; version->n_parts++) {
        guint64 number;
        if (!g_ascii_string_to_unsigned(parts[version->n_parts], 10, 0, 999, &number, NULL))
            return false;
        version->parts[version->n_parts] = (unsigned)number;
    }
    return true;
}

static bool parse_range(const char *text, struct version_range *range)
{
    const char *dots = strstr(text, ".."), *high = dots ? dots + 2 : text;
    return parse_version(text, dots ? (size_t)(dots - text) : strlen(text), &range->low) &&
           parse_version(high, strlen(high), &range->high) && range->low.n_parts + range->high.n_parts > 0;
}

/* Compares only the parts that both have, so that 16.2 is neither below nor above 16. */
static int compare_versions(const struct version *a, const struct version *b)
{
    for (size_t i = 0; i < MIN(a->n_parts, b->n_parts); i++)
        if (a->parts[i] != b->parts[i])
            return a->parts[i] < b->parts[i] ? -1 : 1;
    return 0;
}

static struct version version_of(const ServerInfo *server)
{
    uint32_t number = server->version;
    if (server->flavor == FLAVOR__POSTGRES)
        return (struct version){{number / 10000, number % 10000}, 2};
    return (struct version){{number / 10000, number / 100 % 100, number % 100}, 3};
}

static const char *flavor_of(const ServerInfo *server)
{
    return server->mariadb ? "mariadb" : ENUM_WORD(flavor, server->flavor);
}

const char *rules_server_name(const ServerInfo *server, struct arena *arena)
{
    struct version version = version_of(server);
    const char *name = arena_printf(arena, "%s %u.%u", flavor_of(server), version.parts[0], version.parts[1]);
    return version.n_parts == 2 ? name : arena_printf(arena, "%s.%u", name, version.parts[2]);
}

static bool covers_server(const Rule *rule, const ServerInfo *server)
{
    if (*rule->flavor && !words_equal(rule->flavor, flavor_of(server)))
        return false;
    struct version version = version_of(server);
    struct version_range range;
    for (size_t i = 0; i < rule->n_versions; i++)
        if (parse_range(rule->versions[i], &range) && compare_versions(&range.low, &version) <= 0 &&
            compare_versions(&version, &range.high) <= 0)
            return true;
    return rule->n_versions == 0;
}

static bool has_condition(const Rule *rule)
{
    return *rule->signature || *rule->pattern || *rule->kind || *rule->check || rule->n_features || rule->n_settings;
}

static bool check_flavor(const char *flavor, struct error *err)
{
    static const char *const flavors[] = {"postgres", "mysql", "mariadb"};
    for (size_t i = 0; i < G_N_ELEMENTS(flavors); i++)
        if (words_equal(flavor, flavors[i]))
            return true;
    return !*flavor || suggest_refuse(err, "flavor", flavor, flavors, G_N_ELEMENTS(flavors));
}

static bool check_rule(const Rule *rule, struct error *err)
{
    if (!has_condition(rule) && rule->n_mute == 0)
        return error_about(err, rule,
                           "a rule needs one of signature, pattern, kind, check, features, settings or mute");
    struct version_range range;
    for (size_t i = 0; i < rule->n_versions; i++) {
        const char *text = rule->versions[i];
        if (!parse_range(text, &range))
            return error_about(err, text, "\"%.40s\" is not a version such as 16, 16.2, 16.0..16.3 or 8.0.29..", text);
        if (compare_versions(&range.low, &range.high) > 0)
            return error_about(err, text, "the versions \"%.40s\" end before they start", text);
    }
    int kind;
    return (!*rule->kind || enum_parse(&finding_kind__descriptor, "kind", rule->kind, &kind, err)) &&
           check_flavor(rule->flavor, err);
}

static void free_pattern(void *pattern)
{
    if (pattern)
        g_regex_unref(pattern);
}

struct rule_set *rule_set_new(const Rules *rules, struct error *err)
{
    if (rules->format > RULES_FORMAT) {
        error_set(err, "the rules have format %u, and this Squall reads up to %d", rules->format, RULES_FORMAT);
        return NULL;
    }
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(free_pattern);
    for (size_t i = 0; i < rules->n_rules; i++) {
        const Rule *rule = rules->rules[i];
        if (!check_rule(rule, err))
            return NULL;
        g_autoptr(GError) cause = NULL;
        g_ptr_array_add(patterns, *rule->pattern ? g_regex_new(rule->pattern, G_REGEX_RAW, 0, &cause) : NULL);
        if (cause) {
            error_about(err, rule->pattern, "%s", cause->message);
            return NULL;
        }
    }
    struct rule_set *set = g_new(struct rule_set, 1);
    *set = (struct rule_set){rules, g_steal_pointer(&patterns)};
    return set;
}

void rule_set_free(struct rule_set *set)
{
    if (set)
        g_ptr_array_unref(set->patterns);
    g_free(set);
}

static bool matches_statement(const Rule *rule, const Finding *finding)
{
    for (size_t i = 0; i < rule->n_features; i++)
        if (!finding_has_feature(finding, rule->features[i]))
            return false;
    for (size_t i = 0; i < rule->n_settings; i++)
        if (finding_has_culprit(finding, rule->settings[i]))
            return true;
    return rule->n_settings == 0;
}

static bool matches(const Rule *rule, const GRegex *pattern, const Finding *finding, const struct signature *signature)
{
    if (*rule->signature && strcmp(rule->signature, signature->text) != 0 &&
        !words_equal(rule->signature, signature->id))
        return false;
    if ((*rule->kind && !words_equal(rule->kind, ENUM_WORD(finding_kind, finding->kind))) ||
        (*rule->check && !words_equal(rule->check, finding->check)) || !matches_statement(rule, finding))
        return false;
    return !pattern || g_regex_match(pattern, signature->text, 0, NULL) ||
           g_regex_match(pattern, signature->title, 0, NULL) || g_regex_match(pattern, finding->message, 0, NULL);
}

const Rule *rule_set_match(const struct rule_set *set, const Finding *finding, const struct signature *signature,
                           const ServerInfo *server)
{
    for (size_t i = 0; i < set->rules->n_rules; i++) {
        const Rule *rule = set->rules->rules[i];
        if (has_condition(rule) && matches(rule, set->patterns->pdata[i], finding, signature) &&
            covers_server(rule, server))
            return rule;
    }
    return NULL;
}

static bool is_focused(const Shape *shape, const char *feature)
{
    for (size_t i = 0; i < shape->n_focus; i++)
        if (words_equal(shape->focus[i], feature))
            return true;
    return false;
}

void rules_mute(const Rules *rules, const ServerInfo *server, Scenario *scenario, struct arena *arena)
{
    Shape *shape = scenario->shape ? message_copy(arena, scenario->shape) : MESSAGE_NEW(arena, shape);
    for (size_t i = 0; rules && i < rules->n_rules; i++) {
        const Rule *rule = rules->rules[i];
        for (size_t j = 0; j < rule->n_mute && !rule->fixed && covers_server(rule, server); j++)
            if (!is_focused(shape, rule->mute[j])) {
                ARENA_PUSH(arena, shape, without, rule->mute[j]);
                scenario->shape = shape;
            }
    }
}
