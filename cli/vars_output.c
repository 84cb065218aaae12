#include "cli/vars_output.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "agent/vars/spec.h"
#include "common/event.h"
#include "common/words.h"

/* A server's words need not be UTF-8. */
static json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *json_texts(char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
}

/* Takes over `fields`. */
static void print_json(const struct vars_output *output, json_t *fields)
{
    const ServerInfo *server = output->install->server;
    json_t *document = json_pack("{si so ss si}", "format", 1, "install", json_text(output->install->name), "flavor",
                                 ENUM_WORD(flavor, server->flavor), "version", server->version);
    json_object_update_new(document, fields);
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(document);
}

static char **mechanism_words(const Mechanism *mechanisms, size_t count, struct arena *arena)
{
    char **words = ARENA_ARRAY(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        words[i] = (char *)ENUM_WORD(mechanism, mechanisms[i]);
    return words;
}

static json_t *spec_json(const VariableSpec *spec, struct arena *arena)
{
    json_t *object =
        json_pack("{ss ss so si sb}", "name", spec->name, "tier", ENUM_WORD(tier, spec->tier), "mechanisms",
                  json_texts(mechanism_words(spec->mechanisms, spec->n_mechanisms, arena), spec->n_mechanisms),
                  "weight", spec->weight, "neutral", spec->neutral);
    const IntegerRange *range = spec->range;
    if (range)
        json_object_set_new(object, "range",
                            json_pack("{sI sI sI so}", "min", (json_int_t)range->min, "max", (json_int_t)range->max,
                                      "step", (json_int_t)range->step, "suffix", json_text(range->suffix)));
    else
        json_object_set_new(object, "choices", json_texts(spec->choices, spec->n_choices));
    if (spec->n_flips)
        json_object_set_new(object, "flips", json_texts(spec->flips, spec->n_flips));
    return object;
}

static void print_values(char *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool seen = false;
        for (size_t j = 0; j < i; j++)
            seen = seen || strcmp(values[i], values[j]) == 0;
        g_autofree char *escaped = g_strescape(values[i], NULL);
        if (!seen)
            printf(*escaped && !strpbrk(escaped, " \\") ? " %s" : " \"%s\"", escaped);
    }
}

static void print_spec(const VariableSpec *spec, int width, struct arena *arena)
{
    g_autofree char *mechanisms = g_strjoinv(",", mechanism_words(spec->mechanisms, spec->n_mechanisms, arena));
    printf("%-*s  %-10s  %-22s  %-7s ", width, spec->name, ENUM_WORD(tier, spec->tier), mechanisms,
           spec->neutral ? "yes" : "no");
    if (spec->range)
        printf(" %s..%s by %" PRId64, spec_value(spec, 0, arena), spec_value(spec, spec_count(spec) - 1, arena),
               spec->range->step);
    print_values(spec->choices, spec->n_choices);
    if (spec->n_flips)
        fputs("; flips", stdout);
    print_values(spec->flips, spec->n_flips);
    putchar('\n');
}

void vars_print_pool(const struct vars_output *output, const struct pool *pool)
{
    size_t count = pool ? pool_size(pool) : 0;
    if (output->json) {
        json_t *variables = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(variables, spec_json(pool_spec(pool, i), output->arena));
        print_json(output, json_pack("{so}", "variables", variables));
        return;
    }
    int width = (int)strlen("NAME");
    for (size_t i = 0; i < count; i++)
        width = MAX(width, (int)strlen(pool_spec(pool, i)->name));
    printf("%-*s  %-10s  %-22s  %-7s  %s\n", width, "NAME", "TIER", "MECHANISMS", "NEUTRAL", "VALUES");
    for (size_t i = 0; i < count; i++)
        print_spec(pool_spec(pool, i), width, output->arena);
    printf("\n%zu variables for %s\n", count, output->install->name);
}

void vars_print_roll(const struct vars_output *output, uint64_t seed, const NodeSettings *roll)
{
    if (output->json) {
        json_t *startup = json_object();
        for (size_t i = 0; i < roll->n_startup; i++)
            json_object_set_new(startup, roll->startup[i]->name, json_text(roll->startup[i]->value));
        print_json(output, json_pack("{sI si so so}", "seed", (json_int_t)seed, "run", roll->run, "node",
                                     json_text(roll->node), "startup", startup));
        return;
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    const char *run = arena_printf(output->arena, "%u", roll->run);
    for (size_t i = 0; i < roll->n_startup; i++)
        event_print(lines, event_new(output->arena, "STARTUP_VARIABLE", "name", roll->startup[i]->name, "value",
                                     roll->startup[i]->value, "node", roll->node, "run", run, NULL));
    fputs(lines->str, stdout);
}

static void print_strangers_json(const struct vars_output *output, struct strangers strangers)
{
    json_t *unclassified = json_array();
    json_t *excluded = json_array();
    for (size_t i = 0; i < strangers.n_items; i++) {
        const ProbedVariable *variable = strangers.items[i].variable;
        const char *reason = strangers.items[i].reason;
        char **mechanisms = mechanism_words(variable->mechanisms, variable->n_mechanisms, output->arena);
        json_array_append_new(reason ? excluded : unclassified,
                              json_pack("{so so ss*}", "name", json_text(variable->name), "mechanisms",
                                        json_texts(mechanisms, variable->n_mechanisms), "reason", reason));
    }
    print_json(output, json_pack("{so so}", "unclassified", unclassified, "excluded", excluded));
}

/* The unclassified ones come last, where a terminal still shows them. */
void vars_print_strangers(const struct vars_output *output, struct strangers strangers)
{
    if (output->json) {
        print_strangers_json(output, strangers);
        return;
    }
    size_t unclassified = 0;
    puts("Left out on purpose:");
    for (size_t i = 0; i < strangers.n_items; i++) {
        if (strangers.items[i].reason)
            printf("  %-48s  %s\n", strangers.items[i].variable->name, strangers.items[i].reason);
        else
            unclassified++;
    }
    puts(unclassified ? "\nUnclassified:" : "\nNothing is unclassified.");
    for (size_t i = 0; i < strangers.n_items; i++) {
        const ProbedVariable *variable = strangers.items[i].variable;
        g_autofree char *mechanisms =
            g_strjoinv(",", mechanism_words(variable->mechanisms, variable->n_mechanisms, output->arena));
        if (!strangers.items[i].reason)
            printf("  %-48s  %s\n", variable->name, mechanisms);
    }
}

static void print_verification_json(const struct vars_output *output, const struct verification *verification)
{
    json_t *tried = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(verification->tried); i++)
        json_object_set_new(tried, ENUM_WORD(mechanism, i), json_integer((json_int_t)verification->tried[i]));
    json_t *problems = json_array();
    for (size_t i = 0; i < verification->n_misfits; i++) {
        const struct misfit *misfit = &verification->misfits[i];
        json_array_append_new(problems,
                              json_pack("{ss so so so}", "mechanism", ENUM_WORD(mechanism, misfit->mechanism), "name",
                                        json_text(misfit->setting->name), "value", json_text(misfit->setting->value),
                                        "reason", json_text(misfit->reason)));
    }
    print_json(output, json_pack("{sI so so}", "variables", (json_int_t)verification->variables, "tried", tried,
                                 "problems", problems));
}

void vars_print_verification(const struct vars_output *output, const struct verification *verification)
{
    if (output->json) {
        print_verification_json(output, verification);
        return;
    }
    for (size_t i = 0; i < verification->n_misfits; i++) {
        const struct misfit *misfit = &verification->misfits[i];
        printf("%s", ENUM_WORD(mechanism, misfit->mechanism));
        if (*misfit->setting->name)
            printf(" %s = %s", misfit->setting->name, misfit->setting->value);
        printf(": %s\n", misfit->reason);
    }
    printf("%s: %zu variables; values tried:", output->install->name, verification->variables);
    for (size_t i = 0; i < G_N_ELEMENTS(verification->tried); i++)
        if (verification->tried[i])
            printf(" %s %zu%s", ENUM_WORD(mechanism, i), verification->tried[i], i < MECHANISM__STARTUP ? "," : "");
    printf("; problems: %zu\n", verification->n_misfits);
}
